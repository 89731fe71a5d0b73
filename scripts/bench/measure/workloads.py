"""The eight programs: real ones from Debian packages, with generated inputs.

Each workload is one process, run with its directory as cwd, and writes a deterministic result
to stdout. argv[0] is the program itself (no shell or driver), so LD_PRELOAD reaches nothing else.
"""

import random
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.catalogue import PROGRAMS, Packages

Prepare = Callable[[Path], object]


@dataclass(frozen=True)
class Workload:
    name: str
    prepare: Prepare
    argv: tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict)

    @property
    def packages(self) -> Packages:
        return PROGRAMS[self.name]


def script(name: str, text: str) -> Prepare:
    return lambda folder: (folder / name).write_text(text)


def words(rng: random.Random, count: int) -> list[str]:
    return ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(3, 11))) for _ in range(count)]


PERL = r"""
my ($x, $sum, @keep) = (1, 0);
sub rnd { $x = ($x * 1103515245 + 12345) % 2147483648; ($x >> 8) % $_[0] }
for my $round (0 .. 7) {
    my %index;
    for my $line (1 .. 5000) {
        my $text = join ' ', map { 'w' . rnd(20000) . 'x' x rnd(12) } 1 .. 10;
        $text =~ s/(\d)x/x$1/g;
        push @{ $index{$_} }, { line => $line, word => uc } for split ' ', $text;
    }
    $sum += length join ',', map { "$_=" . @{ $index{$_} } } sort keys %index;
    $keep[$round % 3] = \%index;
}
print "$sum\n";
"""

PYTHON = """
import ast, json, zlib
source = "".join(
    f"def f{i}(a, b={i}):\\n    return [x * {i} + b for x in a if x % 3] or {{'k{i}': (a, b)}}\\n"
    for i in range(1500))
keep, crc = {}, 0
for r in range(4):
    tree = ast.parse(source)
    rows = [{"id": i, "name": f"n{i * r}", "tags": [str(i % 7), i / 4]} for i in range(40000)]
    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])
    crc = zlib.crc32((ast.unparse(tree) + repr(rows[::50])).encode(), crc)
    keep[r % 2] = tree, rows
print(crc)
"""

LUA = """
local function tree(d) return d == 0 and {} or {tree(d - 1), tree(d - 1)} end
local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end
local keep, sum = tree(17), 0
for round = 1, 130 do
  local parts = {}
  for i = 1, 10000 do parts[i] = ("%d:%s"):format(i * round, ("x"):rep(i % 60)) end
  sum = sum + size(tree(14)) + #table.concat(parts)
end
print(sum + size(keep))
"""

SQL = """
CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, name TEXT, body TEXT);
INSERT INTO t SELECT value, value * 7919 % 10007, printf('n%x', value * 2654435761 % 1000003),
  printf('%.*c', value % 150, 'b') FROM generate_series(1, 320000);
CREATE INDEX by_name ON t(name);
CREATE INDEX by_k ON t(k);
SELECT sum(length(s)) FROM (SELECT group_concat(upper(name) || body) s FROM t GROUP BY k);
UPDATE t SET body = replace(body, 'bbb', name) WHERE id % 3 = 0;
DELETE FROM t WHERE k % 5 = 0;
SELECT count(*), sum(length(json_object('a', a.body, 'b', b.name)))
  FROM t a JOIN t b ON a.name = b.name;
"""

XSL = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
<xsl:key name="by" match="item" use="@group"/>
<xsl:template match="/"><out>
  <xsl:for-each select="//item[generate-id() = generate-id(key('by', @group)[1])]">
    <xsl:sort select="@group"/>
    <group name="{@group}" total="{sum(key('by', @group)/price)}">
      <xsl:apply-templates select="key('by', @group)">
        <xsl:sort select="name"/>
      </xsl:apply-templates>
    </group>
  </xsl:for-each>
</out></xsl:template>
<xsl:template match="item">
  <xsl:variable name="row"><b><xsl:value-of select="translate(name, 'eta', 'ETA')"/></b>
    <xsl:for-each select="tag">
      <xsl:sort select="."/><i><xsl:value-of select="."/></i>
    </xsl:for-each>
  </xsl:variable>
  <row id="{concat(@id, '-', substring(name, 2, 4))}"><xsl:copy-of select="$row"/></row>
</xsl:template>
</xsl:stylesheet>
"""


def items(count: int) -> list[tuple[int, str, str, int, list[str]]]:
    rng = random.Random(1)
    pool = words(rng, 5000)
    return [
        (i, rng.choice(pool[:500]), rng.choice(pool), rng.randrange(999), rng.sample(pool, 4))
        for i in range(count)
    ]


def prepare_xalan(folder: Path) -> None:
    rows = (
        f'<item id="{i}" group="{group}"><name>{name}</name><price>{price}</price>'
        f"<tag>{'</tag><tag>'.join(tags)}</tag></item>\n"
        for i, group, name, price, tags in items(60000)
    )
    (folder / "in.xml").write_text(f"<items>{''.join(rows)}</items>")
    (folder / "in.xsl").write_text(XSL)


def prepare_gcc(folder: Path) -> None:
    source = "".join(f"#include <{h}>\n" for h in ("algorithm", "map", "string", "vector"))
    for i in range(7):
        source += f"""struct S{i} {{ std::string s; int v[{i + 1}]; }};
        int f{i}(std::vector<S{i}> v) {{
          std::sort(v.begin(), v.end(), [](auto &a, auto &b) {{ return a.s < b.s; }});
          std::map<std::string, std::vector<S{i}>> m;
          for (auto &e : v) m[e.s + "{i}"].push_back(e);
          return m.size();
        }}\n"""
    subprocess.run(
        ["g++", "-E", "-xc++", "-", "-o", folder / "in.ii"], input=source, text=True, check=True
    )
    cc1plus = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    (folder / "cc1plus").unlink(missing_ok=True)
    (folder / "cc1plus").symlink_to(cc1plus)


def prepare_xz(folder: Path) -> None:
    rng = random.Random(1)
    (folder / "in.txt").write_text(" ".join(rng.choices(words(rng, 20000), k=380000)))


GTP = "boardsize 13\n" + "genmove b\ngenmove w\n" * 8 + "quit\n"

ALL = (
    Workload(
        "perl",
        script("in.pl", PERL),
        ("/usr/bin/perl", "in.pl"),
        {"PERL_HASH_SEED": "1"},
    ),
    Workload(
        "gcc",
        prepare_gcc,
        ("./cc1plus", "-quiet", "-fpreprocessed", "-O2", "-frandom-seed=1", "in.ii", "-o", "-"),
    ),
    Workload("xalan", prepare_xalan, ("/usr/bin/Xalan", "in.xml", "in.xsl")),
    Workload(
        "python",
        script("in.py", PYTHON),
        ("/usr/bin/python3", "-S", "in.py"),
        {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "1"},
    ),
    Workload("lua", script("in.lua", LUA), ("/usr/bin/lua5.4", "in.lua")),
    Workload(
        "sqlite",
        script("in.sql", SQL),
        ("/usr/bin/sqlite3", ":memory:", "PRAGMA temp_store=MEMORY", ".read in.sql"),
    ),
    Workload(
        "gnugo",
        script("in.gtp", GTP),
        ("/usr/games/gnugo", "--seed", "1", "--mode", "gtp", "--gtp-input", "in.gtp"),
    ),
    Workload("xz", prepare_xz, ("/usr/bin/xz", "-6", "-T1", "-c", "in.txt")),
)
WORKLOADS = {workload.name: workload for workload in ALL}
