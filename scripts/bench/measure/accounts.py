"""The user that a server runs as. memcached and PostgreSQL refuse to run as root."""

import contextlib
import os
import pwd
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.measure.contenders import Contender, check_loads


@dataclass(frozen=True)
class Account:
    """Without a `user`, this is the account that runs the benchmark."""

    user: pwd.struct_passwd | None = None

    @classmethod
    def unprivileged(cls) -> "Account":
        return cls(pwd.getpwnam("nobody") if os.geteuid() == 0 else None)

    @property
    def popen(self) -> dict[str, Any]:
        """The arguments with which subprocess starts a program under this account."""
        if not self.user:
            return {}
        return {"user": self.user.pw_uid, "group": self.user.pw_gid, "extra_groups": []}

    @contextlib.contextmanager
    def assumed(self) -> Iterator[None]:
        """In a container, root often lacks the capability to inspect another user's process."""
        with contextlib.ExitStack() as stack:
            if self.user:
                stack.callback(os.setegid, os.getegid())
                os.setegid(self.user.pw_gid)
                stack.callback(os.seteuid, os.geteuid())
                os.seteuid(self.user.pw_uid)
            yield

    def can_read(self, path: Path) -> bool:
        return subprocess.run(["test", "-r", path], check=False, **self.popen).returncode == 0

    def hand_over(self, folder: Path, contender: Contender) -> Contender:
        """Give `folder` to this account, with a copy of each library that it cannot read."""
        if not self.user:
            return contender
        preload = list(contender.preload)
        for index, library in enumerate(preload):
            if library.is_absolute() and not self.can_read(library):
                (copies := folder / f"preload{index}").mkdir()
                preload[index] = Path(shutil.copy(library, copies))
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, self.user.pw_uid, self.user.pw_gid)
        contender = replace(contender, preload=tuple(preload))
        check_loads(contender, **self.popen)
        return contender
