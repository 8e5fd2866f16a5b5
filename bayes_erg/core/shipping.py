"""Files that go with their tasks to other machines."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


@dataclass(frozen=True)
class TravellingFile:
    """A file that a task reads. If the task goes to another process, the contents go with it."""

    path: Path
    contents: bytes | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return TravellingFile, (self.path, self.contents or self.path.read_bytes())

    @contextmanager
    def local(self) -> Iterator[Path]:
        """A path at which the file can be read here."""
        if self.contents is None:
            yield self.path
            return
        with TemporaryDirectory(prefix="bayes-erg-") as folder:
            Path(folder, self.path.name).write_bytes(self.contents)
            yield Path(folder, self.path.name)
