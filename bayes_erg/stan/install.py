"""Install conda-forge's CmdStan and compiler. Run by `toolchain`, which relays indented lines."""

import asyncio
import os
import shutil
import sys
from pathlib import Path
from typing import cast

import rattler
from rattler.shell import ActivationVariables, Shell, activate

from bayes_erg.stan.toolchain import ACTIVATION, OLDEST

# OpenBLAS chooses its routines by the processor that it runs on. Eigen's own suit the oldest.
WITH_BLAS = "\nCXXFLAGS += -DEIGEN_USE_BLAS\nLDLIBS += -lopenblas\n"


class Reporter:
    """Prints a line as each large package is put in place."""

    def __init__(self, records: list[rattler.RepoDataRecord]) -> None:
        self.megabytes = {record.name.normalized: (record.size or 0) / 1e6 for record in records}
        self.done = 0.0

    def on_link_start(self, operation: int, package_name: str) -> int:
        self.done += self.megabytes[package_name]
        if self.megabytes[package_name] > 2:
            total = sum(self.megabytes.values())
            print(f"  {self.done:3.0f} of {total:.0f} MB: {package_name}", flush=True)
        return 0


async def install(prefix: Path) -> None:
    """Solve, download and link the environment, then write its activation script."""
    downloads = prefix.with_name("downloads")
    records = await rattler.solve(
        [os.environ.get("BAYES_ERG_CHANNEL") or "conda-forge"],
        [f"cmdstan>={OLDEST[0]}.{OLDEST[1]},<3", "openblas"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    print(f"  downloading {len(records)} packages", flush=True)
    reporter = cast(rattler.InstallerReporter, Reporter(records))  # it may have any of the methods
    await rattler.install(
        records, prefix, downloads / "packages", show_progress=False, reporter=reporter
    )
    shutil.rmtree(downloads)
    options = prefix / "bin/cmdstan/make/local"
    options.write_text(options.read_text() + WITH_BLAS)
    draft = prefix / f"{ACTIVATION}.draft"
    draft.write_text(activate(prefix, ActivationVariables(), Shell.bash).script)
    draft.rename(prefix / ACTIVATION)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1])))
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
