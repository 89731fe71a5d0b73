from arch import machine

if machine.NAME != "aarch64":
    collect_ignore_glob = ["test_*.py"]
