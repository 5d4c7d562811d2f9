"""A script that gets one file from the Hugging Face hub. A process, unlike a thread, can be stopped in mid-file.

Each line that it means to be read starts with `progress`, `path` or `error`.
"""

import sys
from pathlib import PurePosixPath
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError
from tqdm import tqdm  # type: ignore[import-untyped]


def say(kind: str, text: str) -> None:
    sys.stdout.write(f"\n{kind} {' '.join(text.splitlines())}\n")
    sys.stdout.flush()


def fetch(repo: str, file: str) -> str:
    if isinstance(cached := try_to_load_from_cache(repo, file), str):
        return cached
    shown: set[int] = set()

    class Bar(tqdm):  # type: ignore[misc]
        def display(self, *_: Any, **__: Any) -> None:
            if self.total and (step := min(20, int(20 * self.n / self.total))) not in shown:
                shown.add(step)
                bar, size = "#" * step + "-" * (20 - step), tqdm.format_sizeof(self.total, "B")
                say("progress", f"Downloading {PurePosixPath(file).name} [{bar}] {5 * step}% of {size}")

    try:
        return hf_hub_download(repo, file, tqdm_class=Bar)
    except RemoteEntryNotFoundError:
        offered = [name for name in list_repo_files(repo) if name.endswith(".gguf")]
        for name in offered:
            if name != file and name.lower() == file.lower():  # publishers have renamed files in this way
                return fetch(repo, name)
        raise LookupError(f"it has no such file; its GGUF files are: {', '.join(offered) or 'none'}") from None


if __name__ == "__main__":
    try:
        say("path", fetch(*sys.argv[1:]))
    except Exception as error:
        say("error", str(error)[:600] or type(error).__name__)
