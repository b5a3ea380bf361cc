"""Finds secrets in text and masks them. docs/secrets.md lists the forms.

- Time is linear: every repetition in a pattern is bounded, or is the last thing that its match needs.
- A pattern is compiled and run only for text that holds one of its trigger words.
- Masked text holds nothing more to mask.
"""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

MASK = "[masked]"

# How far a secret is followed past the part of a text that is wanted.
_LOOKAHEAD = 4096
_LONGEST_TRIGGER = 40

# Each start of a well-known form, with what follows it.
_TOKENS = {
    "sk-": r"(?=[\w-]{0,60}?[A-Z\d])(?=ant-|proj-|[\w-]{0,20}?[A-Za-z\d]{16})[\w-]{20,}",
    "k_live_": r"\w{16,}",
    "k_test_": r"[A-Za-z\d]{16,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "whsec_"), r"[A-Za-z\d]{20,}"),
    **dict.fromkeys(("hf_", "npm_", "gsk_", "xai-", "r8_", "pplx-", "shpat_", "dop_v1_"), r"[A-Za-z\d]{30,}"),
    **dict.fromkeys(("github_pat_", "glpat-", "pypi-AgE", "GOCSPX-", "AGE-SECRET-KEY-"), r"[\w-]{20,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z\d]{16}\b"),
    "AIza": r"[\w-]{30,}",
    "ya29.": r"[\w.-]{20,}",
    "xox": r"[a-z]-\d[\w-]{10,}",
    "xapp-": r"\d[\w-]{10,}",
    "SG.": r"[\w-]{20,30}\.[\w-]{30,}",
    "eyJ": r"[\w-]{8,2000}+\.eyJ[\w.-]{8,}",
    "hooks.slack.com/services/": r"[\w/]{20,}",
}
_TOKEN = r"(?a)(?<![A-Za-z\d])(?P<secret>[sr]?(?:{}))".format("|".join(re.escape(k) + v for k, v in _TOKENS.items()))
# All those forms have a long run of these characters, which little other text has.
_AS_RUNS = bytes(b"x"[0] if chr(byte) in ascii_letters + digits + "_-" else 0 for byte in range(256))
_LONG_RUN = b"x" * 20

_PRIVATE_KEY = r"""(?x)(?P<secret>
    -----BEGIN[A-Z\d ]{0,30}PRIVATE\ KEY[A-Z ]{0,6}----- [^@]{0,120}? [A-Za-z\d+/=]{16,}+
    (?: (?:\\[rn]|[\s"',>\#-]){1,24}+ [A-Za-z\d+/=]{16,}+ )*+
    (?: [^@]{0,60}? -----END[A-Z\d ]{1,50}----- )?
)"""
_IN_URL = r"""://[^\s:/@"'\[]{0,200}+:(?![$<{*]|\[masked])(?P<secret>[^\s/"]{1,2000})@"""
_AFTER_SCHEME = r"(?a)(?:[Bb]earer|BEARER|[Bb]asic|ion: [Tt]oken) {1,4}(?P<secret>[\w.~+/-]{8,}+=*)"
_NAME_WORDS = ("key", "token", "secret", "pass", "pwd")
_NAMED = r"""(?ax)
    (?:key|token|secret|pass(?:word|wd|phrase)?|pwd) [\w-]{0,30}+
    (?P<sign> (?:\\?["'])? [ \t]{0,8} (?::=|=>|=|:) [ \t]{0,8} | [ ] (?=[^\s=:]) )
"""
_NAME_BEFORE = r"(?a)[\w-]*"
_VALUE = r"""(?x) \\?" ((?:[^"\\\n]|\\[^"\n])*+) | ' ([^'\n]*+) | ([^\s"'`\\&;,<>(){}\[\]]*+)"""
_SECRET_NAME = r"""(?x)
    (?P<kind> (?:^|_|api|access|secret|private)keys? | token | secrets? | pass(?:word|wd|phrase) | _pass | _pwd )
    (?: _ (?!file|path|dir|id|name|url|uri|type|count|limit|len|size|env|var|budget|usage|field|header|prefix)
        [a-z\d]+ | \d+ )? $
"""
_OTHER_KEYS = r"(?:sort|primary|foreign|cache|partition|public|idempotency|session|map|row|object|group)_key"
_NO_SECRET = r"""(?ix)
    [$<{\[%*=…-] | [~.]{0,2}/[\w.-]+(?:/[a-z_.-]+)*$ | \w+:// | (?:none|null|nil|true|false|undefined|string|x+|\.+)$
"""
_CODE = r"(?i)[a-z_]+(?:\.[a-z_]+)+$|[a-z_]*(?:key|token|secret|password)$"


def mask(text: str, limit: int | None = None) -> str:
    """The text with `MASK` for each secret. With a limit, only its start is given, and little more is read."""
    if not (spans := secret_spans(text, limit)):
        return text[:limit]
    pieces, at = list[str](), 0
    for start, end in spans:
        pieces += text[at:start], MASK
        at = end
    return "".join([*pieces, text[at:limit]])


def secret_spans(text: str, limit: int | None = None) -> list[tuple[int, int]]:
    """Where the secrets are that start before the limit, in order and apart."""
    if limit is None:
        head, limit = text, len(text)
    else:
        head, text = text[: limit + _LONGEST_TRIGGER], text[: limit + _LOOKAHEAD]
    plain = head.encode("ascii", "replace")
    found: list[tuple[int, int]] = []
    if plain.translate(_AS_RUNS).find(_LONG_RUN) >= 0 and any(map(head.__contains__, _TOKENS)):
        found += _matches(_TOKEN, text)
    # Every other form has one of these signs, and most paths have none.
    if not (found or " " in head or "=" in head or ":" in head or "--" in head):
        return found
    # A pattern that ignores case is several times slower. As ASCII, every character keeps its place when lowered.
    lower = plain.lower().decode()
    if "://" in head and "@" in text:
        found += _matches(_IN_URL, text)
    if "-----BEGIN" in head:
        found += _matches(_PRIVATE_KEY, text)
    if "bearer " in lower or "basic " in lower or "ion: token " in lower:
        found += (span for span in _matches(_AFTER_SCHEME, text) if _is_credential(text, *span))
    if "key" in lower or "token" in lower or "secret" in lower or "pwd" in lower or _names_password(lower):
        found += _named_values(text, lower)
    return _joined(found, limit) if found else found


def _joined(found: list[tuple[int, int]], limit: int) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif start < limit:
            spans.append((start, end))
    return spans


def _names_password(lower: str) -> bool:
    return "pass" in lower and ("passw" in lower or "passp" in lower or "_pass" in lower)


def _matches(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    return (match.span("secret") for match in re.finditer(pattern, text))


def _is_credential(text: str, start: int, end: int) -> bool:
    """Tells a header's value from the next word of a sentence, as in "basic arithmetic"."""
    before, value = text[max(start - 30, 0) : start].lower(), text[start:end]
    if "authorization" in before:
        return not re.match(_CODE, value)
    if "bearer" in before:
        return _is_mixed(value) or len(value) >= 24
    return len(value) % 4 == 0 and value.rstrip("=").isalnum() and (value[-1] == "=" or _is_random(value))


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_random(value: str) -> bool:
    return any(map(_is_mixed, re.findall(r"[A-Za-z\d+/]{16,}", value))) and value.count("/") < 3


def _names(lower: str) -> Iterator[re.Match[str]]:
    """The matches of `_NAMED`. It is tried only where one of its words is, which is much faster than a search."""
    starts = [found.start() for word in _NAME_WORDS if word in lower for found in re.finditer(word, lower)]
    match, end = re.compile(_NAMED).match, 0
    for start in sorted(starts):
        if start >= end and (named := match(lower, start)):
            end = named.end()
            yield named


def _named_values(text: str, lower: str) -> Iterator[tuple[int, int]]:
    reach = 0
    for named in _names(lower):
        start, sign = named.start(), named["sign"]
        if start < reach:
            continue
        before = re.match(_NAME_BEFORE, text[max(start - 40, 0) : start][::-1])
        name = (before[0][::-1] if before else "") + text[start : named.start("sign")]
        if sign == " " and not name.startswith("--"):
            continue
        # A short look decides, so that a long value is read whole only when it is then skipped.
        value = re.compile(_VALUE).match(text, named.end(), named.end() + 200)
        if not value or not (group := value.lastindex):
            continue
        is_called = group == 3 and text.startswith(("(", "["), value.end()) and not text.startswith(MASK, value.end())
        if not (is_called and not name.isupper()) and is_secret(name, value[group], sign, quoted=group < 3):
            whole = re.compile(_VALUE).match(text, named.end()) or value
            reach = whole.end(group)
            yield whole.span(group)


def is_secret(name: str, value: str, sign: str, *, quoted: bool) -> bool:
    """Whether a value is a secret. The less the name and the way it is set say so, the more it must look like one."""
    if not any(map(name.lower().__contains__, _NAME_WORDS)):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name.lstrip("-")).lower()
    said = re.search(_SECRET_NAME, words)
    if not said or len(value) < 4 or re.match(_NO_SECRET, value) or re.search(_OTHER_KEYS, words):
        return False
    is_password = "p" in said["kind"][:2] or said["kind"].startswith("secret")
    if not is_password and (" " in value or (len(value) < 12 and not any(map(str.isalpha, value)))):
        return False
    if name.isupper() and sign == "=":
        return True
    if words in ("key", "keys") or (said.end("kind") < len(words) and not words.startswith("secret_key")):
        return _is_random(value)
    if not quoted and re.match(_CODE, value):
        return False
    is_vague = words == "token" or ("key" in words and not re.search("api|access|secret|private|auth|sign", words))
    if (quoted or sign == "=") and not is_vague:
        return True
    return _is_mixed(value) and len(value) >= (6 if is_password else 8)
