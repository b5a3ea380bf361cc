"""The pages that `--open` shows of a result that is saved nowhere else."""

import os
from hashlib import blake2b

from supervise.storage.files import save
from supervise.storage.folders import pages_folder


def save_page(stem: str, page: str) -> str:
    """Returns its path. It is named for its content, so that no open tab has its page replaced by another."""
    data = page.encode()
    path = os.path.join(pages_folder(), f"{stem}-{blake2b(data, digest_size=5).hexdigest()}.html")
    save(path, data)
    return path
