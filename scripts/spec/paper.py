"""The ratios that the paper gives in its text (sections 5.2, 5.3 and 5.6). None is ours.

Erdős, Ainsworth and Jones, "MineSweeper: A 'Clean Sweep' for Drop-In Use-after-Free Prevention",
ASPLOS 2022. Values that it only plots are left out.
"""

from bench.results import MEAN_RSS, PEAK_RSS, WALL, Metric

WHOLE_SUITE = "geometric mean"

RATIOS: dict[tuple[str, str, Metric], dict[str, str]] = {
    ("cpu2006", "fully-concurrent", WALL): {
        "400.perlbench": "1.097",
        "403.gcc": "1.17",
        "471.omnetpp": "1.056",
        "482.sphinx3": "1.052",
        "483.xalancbmk": "1.727",
        WHOLE_SUITE: "1.054",
    },
    ("cpu2006", "fully-concurrent", MEAN_RSS): {"403.gcc": "1.627", WHOLE_SUITE: "1.111"},
    ("cpu2006", "fully-concurrent", PEAK_RSS): {"403.gcc": "1.934", WHOLE_SUITE: "1.177"},
    ("cpu2006", "mostly-concurrent", WALL): {WHOLE_SUITE: "1.082"},
    ("cpu2006", "mostly-concurrent", MEAN_RSS): {WHOLE_SUITE: "1.117"},
    ("cpu2017", "fully-concurrent", WALL): {
        "621.wrf_s": "1.66",
        "623.xalancbmk_s": "2",
        WHOLE_SUITE: "1.108",
    },
    ("cpu2017", "fully-concurrent", MEAN_RSS): {WHOLE_SUITE: "1.079"},
}
