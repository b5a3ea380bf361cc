"""Finds secrets in text and masks them. docs/guide/secrets.md lists the forms.

- Time is linear: every repetition in a pattern is bounded, or is the last thing that its match needs.
- A pattern is compiled and run only for text that holds one of its trigger words.
- Masked text holds nothing more to mask.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from string import ascii_letters, digits

MASK = "[masked]"

# How far a secret is followed past the part of a text that is wanted.
_LOOKAHEAD = 4096
_LONGEST_TRIGGER = 40

# Each start of a well-known form, with what follows it.
_TOKENS = {
    "sk-": r"(?=[a-z_-]{0,60}+[A-Z\d])(?=ant-|proj-|[\w-]{0,20}?[A-Za-z\d]{16})[\w-]{20,}",
    **dict.fromkeys(("sk_live_", "rk_live_"), r"\w{16,}"),
    **dict.fromkeys(("sk_test_", "rk_test_"), r"[A-Za-z\d]{16,}"),
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "whsec_"), r"[A-Za-z\d]{20,}"),
    **dict.fromkeys(("hf_", "npm_", "gsk_", "xai-", "r8_", "pplx-", "shpat_", "dop_v1_"), r"[A-Za-z\d]{30,}"),
    **dict.fromkeys(("github_pat_", "glpat-", "pypi-AgE", "GOCSPX-", "AGE-SECRET-KEY-"), r"[\w-]{20,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z\d]{16}\b"),
    "AIza": r"[\w-]{30,}",
    "ya29.": r"[\w.-]{20,}",
    "xox": r"[a-z]-\d[\w-]{10,}",
    "xapp-": r"\d[\w-]{10,}",
    "SG.": r"[\w-]{20,30}\.[\w-]{30,}",
    "eyJ": r"(?=[\w-]{8})[A-Za-z\d]*+(?:[_-](?!eyJ)[A-Za-z\d]*+)*+\.eyJ[\w.-]{8,}",
    "hooks.slack.com/services/": r"[\w/]{20,}",
}
# A pattern that begins with plain letters is searched for many times faster, so what may not precede them comes second.
_TOKEN_PATTERNS = {
    start: rf"(?a)(?P<secret>{re.escape(start)}(?<![A-Za-z\d]{re.escape(start)}){rest})"
    for start, rest in _TOKENS.items()
}
# All those forms have a long run of these characters, which little other text has.
_AS_RUNS = bytes(b"x"[0] if chr(byte) in ascii_letters + digits + "_-" else 0 for byte in range(256))
_LONG_RUN = b"x" * 20

_PRIVATE_KEY = r"""(?x)(?P<secret>
    -----BEGIN[A-Z\d ]{0,30}PRIVATE\ KEY[A-Z ]{0,6}----- [^@]{0,120}? [A-Za-z\d+/=]{16,}+
    (?: (?:\\[rn]|[\s"',>\#-]){1,24}+ [A-Za-z\d+/=]{16,}+ )*+
    (?: [^@]{0,60}? -----END[A-Z\d ]{1,50}----- )?
)"""
_IN_URL = r"""://[^\s:/@"'\[]{0,200}+:(?![$<{*]|\[masked])(?P<secret>[^\s/"]{1,2000})@"""
_SCHEMES = ("bearer", "Bearer", "BEARER", "basic", "Basic", "ion: token", "ion: Token")
_AFTER_SCHEME = r"(?a){} {{1,4}}+(?P<secret>[\w.~+/-]{{8,}}+=*)"
_NAME_WORDS = ("key", "token", "secret", "pass", "pwd")
# What must follow one of those words, in lower case. It rules out most text, before the slower `_rule_for` is asked.
_SET_TO_A_VALUE = r"""
    (?! (?<=token) s [^\w-] )
    (?P<telling> (?<![^\w-]key) (?<![^\w-]token) | (?=[\w-]) )?+    # More than "key" or "token" alone.
    (?: (?<=pass) (?:word|wd|phrase) )?+ [\w-]{0,30}+
    (?P<sign> (?:\\?["'])?+ [ \t]{0,8}+ (?>:=|=>|=|:) [ \t]{0,8}+ )
    (?= (?(telling) (?: \\?["'] [^\n]{4} | (?<==) [^END]{4} ) | (?!) )
        # Any other value needs a digit.
        | \\?" [^\d "\n]{0,199}+ \d | ' [^\d '\n]{0,199}+ \d
        | (?! (?<==) (?:key|token) = ) (?=[^END]{6}) [^\dEND]{0,199}+ \d )
""".replace("END", r"""\s"'`\\&;,<>(){}\[\]""")
# In capitals, those two words alone tell enough.
_VARIABLES = (r"KEY(?P<sign>=)(?![> \t])", r"TOKEN(?P<sign>=)(?![> \t])")
_OPTION = r"""(?ax)
    -- (?<![\w-]--) (?= [\w-]{0,38}? (?:key|token|secret|pass|pwd) ) [\w-]{3,80}+ (?P<sign>[ ]) (?![ \t]{0,7}[=:])
    (?= \\?["'] | [^\s\d]{0,199}+ \d )
"""
_NAME_CHARACTERS = ascii_letters + digits + "_-"
_LONGEST_NAME_START = 40
_VALUE_LOOKED_AT = 200
_VALUE = r"""(?x) \\?" ((?:[^"\\\n]++|\\[^"\n])*+) | ' ([^'\n]*+) | ([^\s"'`\\&;,<>(){}\[\]]*+)"""
_SECRET_NAME = r"""(?x)
    (?P<kind> (?:^|_|api|access|secret|private)keys? | token | secrets? | pass(?:word|wd|phrase) | _pass | _pwd )
    (?: _ (?!file|path|dir|id|name|url|uri|type|count|limit|len|size|env|var|budget|usage|field|header|prefix)
        [a-z\d]+ | \d+ )? $
"""
_OTHER_KEYS = r"(?:sort|primary|foreign|cache|partition|public|idempotency|session|map|row|object|group)_key"
_NO_SECRET = r"""(?ix)
    [$<{\[%*=…-] | [~.]{0,2}/[\w.-]+(?:/[a-z_.-]+)*$ | \w++://
    | (?:none|null|nil|true|false|undefined|string|value|x+|\.+)$
"""
# Django starts only with a SECRET_KEY, so every scratch script sets one.
_STAND_IN_KEY = r"(?i)(?:(?:test|dummy|fake|secret|key)[-_]?){1,4}\d?$"
_CODE = r"(?i)[a-z_]++(?:(?:\.[a-z_]++)++|(?<=key)|(?<=token)|(?<=secret)|(?<=password))$"
_MIXED = r"(?=\D*+\d)[\W\d_]*+\w"
_RANDOM = r"(?<![A-Za-z\d+/])(?=[A-Za-z+/]*+\d)(?=[\d+/]*+[A-Za-z])[A-Za-z\d+/]{16}"

_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def mask(text: str, limit: int | None = None) -> str:
    """The text with `MASK` for each secret. With a limit, only its start is given, and little more is read."""
    if not (spans := secret_spans(text, limit)):
        return text[:limit]
    pieces, at = list[str](), 0
    for start, end in spans:
        pieces += text[at:start], MASK
        at = end
    return "".join([*pieces, text[at:limit]])


def mask_path(path: str) -> str:
    """For a path or a name that tells one run from another: a mask is followed by a few digits of the secret's hash."""
    if not secret_spans(path):
        return path
    # Name by name, or a value would run on through the folders below it.
    return mask(re.sub(r"[^/\\#]+", lambda name: _masked_name(name[0]), path))


def _masked_name(name: str) -> str:
    from hashlib import sha256

    for start, end in reversed(secret_spans(name)):
        digest = sha256(name[start:end].encode(errors="replace")).hexdigest()[:8]
        name = f"{name[:start]}{MASK}-{digest}{name[end:]}"
    return name


def secret_spans(text: str, limit: int | None = None) -> list[tuple[int, int]]:
    """Where the secrets are that start before the limit, in order and apart."""
    if limit is None:
        head, limit = text, len(text)
    else:
        head, text = text[: limit + _LONGEST_TRIGGER], text[: limit + _LOOKAHEAD]
    plain = head.encode("ascii", "replace")
    found: list[tuple[int, int]] = []
    if plain.translate(_AS_RUNS).find(_LONG_RUN) >= 0:
        for start in filter(head.__contains__, _TOKENS):
            found += _matches(_TOKEN_PATTERNS[start], text)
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
        for scheme in filter(head.__contains__, _SCHEMES):
            found += (span for span in _matches(_AFTER_SCHEME.format(scheme), text) if _is_credential(text, *span))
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
    return (match.span("secret") for match in _compiled(pattern).finditer(text))


def _is_credential(text: str, start: int, end: int) -> bool:
    """Tells a header's value from the next word of a sentence, as in "basic arithmetic"."""
    before, value = text[max(start - 30, 0) : start].lower(), text[start:end]
    if "authorization" in before:
        return not _compiled(_CODE).match(value)
    if "bearer" in before:
        return _is_mixed(value) or len(value) >= 24
    return len(value) % 4 == 0 and value.rstrip("=").isalnum() and (value[-1] == "=" or _is_random(value))


def _is_mixed(value: str) -> bool:
    """Whether it has both a digit and a letter."""
    return bool(_compiled(_MIXED).match(value))


def _is_random(value: str) -> bool:
    return len(value) >= 16 and value.count("/") < 3 and bool(_compiled(_RANDOM).search(value))


def _names(text: str, lower: str) -> list[tuple[int, int, int]]:
    """For each name that may be a secret's, in order: where its telling word, its sign and its value start."""
    words = [word for word in _NAME_WORDS if word in lower]
    if len(lower) < len(text):
        # A value may lie past the part that is wanted.
        text = text[: len(lower) + 2 * _VALUE_LOOKED_AT]
        lower = text.encode("ascii", "replace").lower().decode()
    searches = [(_OPTION, lower)] if "--" in lower else []
    if "=" in lower or ":" in lower:
        searches += [(f"(?ax){word}{_SET_TO_A_VALUE}", lower) for word in words]
    if "KEY=" in text or "TOKEN=" in text:
        searches += [(pattern, text) for pattern in _VARIABLES]
    found = (named for pattern, subject in searches for named in _compiled(pattern).finditer(subject))
    return sorted([(named.start(), named.start("sign"), named.end()) for named in found])


def _named_values(text: str, lower: str) -> Iterator[tuple[int, int]]:
    reach, value_at = 0, _compiled(_VALUE).match
    for word, sign, start in _names(text, lower):
        if word < reach:
            continue
        reach, before = start, text[word - _LONGEST_NAME_START if word > _LONGEST_NAME_START else 0 : sign]
        name = before[len(before.rstrip(_NAME_CHARACTERS)) :]
        # A short look decides, so that a long value is read whole only when it is then skipped.
        value = value_at(text, start, start + _VALUE_LOOKED_AT)
        if not value or not (group := value.lastindex):
            continue
        if not _is_short_secret(name, value[group], text[sign:start], group < 3):
            continue
        end = value.end()
        if text[end : end + 1] in ("(", "[") and group == 3 and not (name.isupper() or text.startswith(MASK, end)):
            # A call or a look-up, as in `password=read()`.
            continue
        if end + 1 >= start + _VALUE_LOOKED_AT:
            value = value_at(text, start) or value
        start, reach = value.span(group)
        yield start, reach


@lru_cache(maxsize=1024)
def _is_short_secret(name: str, value: str, sign: str, quoted: bool) -> bool:
    """Logs set the same names to the same values over and over."""
    return is_secret(name, value, sign, quoted=quoted)


def is_secret(name: str, value: str, sign: str, *, quoted: bool) -> bool:
    """Whether a value is a secret. The less the name and the way it is set say so, the more it must look like one."""
    if name == "SECRET_KEY" and _compiled(_STAND_IN_KEY).match(value):
        return False
    rule = _rule_for(name, sign, quoted)
    return rule is not None and len(value) >= 4 and rule(value) and not _compiled(_NO_SECRET).match(value)


@lru_cache(maxsize=4096)
def _rule_for(name: str, sign: str, quoted: bool) -> Callable[[str], bool] | None:
    """The test that a value must pass, or None if this is not a secret's name."""
    if not any(map(name.lower().__contains__, _NAME_WORDS)):
        return None
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name.lstrip("-")).lower()
    said = re.search(_SECRET_NAME, words)
    if not said or re.search(_OTHER_KEYS, words):
        return None
    is_password = "p" in said["kind"][:2] or said["kind"].startswith("secret")
    is_variable = name.isupper() and sign == "="
    is_faint = words in ("key", "keys") or (said.end("kind") < len(words) and not words.startswith("secret_key"))
    is_vague = words == "token" or ("key" in words and not re.search("api|access|secret|private|auth|sign", words))
    is_plain = (quoted or sign == "=") and not is_vague

    def passes(value: str) -> bool:
        if not is_password and (" " in value or (len(value) < 12 and not any(map(str.isalpha, value)))):
            return False
        if is_variable:
            return True
        if is_faint:
            return _is_random(value)
        if is_plain:
            return quoted or not _compiled(_CODE).match(value)
        return len(value) >= (6 if is_password else 8) and _is_mixed(value)

    return passes
