"""How much input is accepted. Each limit is far above real use; docs/reference/limits.md lists them."""

MIB = 1 << 20

ARTIFACT_BYTES = 512 * MIB
LINE_BYTES = 64 * MIB
LINES = 5_000_000
UNPACKED_BYTES = 8192 * MIB
ARCHIVE_MEMBERS = 2_000_000
FOLDER_DEPTH = 64
# One request to `collect`, as sent and once unpacked.
REQUEST_BYTES = 64 * MIB
REQUEST_SILENCE_SECONDS = 60
# A report lists no more tools than this, so a list of this length may be cut.
TOOLS_LISTED = 100
PASS_AT_K = 1000

# Larger figures are taken for damage. The bounds also keep sums inside 64-bit columns.
TOKENS = 10**12
DOLLARS = 1e9


def in_words(size: int) -> str:
    return f"{size // (1024 * MIB)} GiB" if size >= 1024 * MIB else f"{size // MIB} MiB"
