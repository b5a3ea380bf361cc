import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervise.base.secrets import MASK, mask
from supervise.base.text import excerpt

RANDOM = "Jd4" + "u8Rw2Nc6" * 5
DASHES = "-" * 5
PRIVATE_KEY = f"{DASHES}BEGIN RSA PRIVATE KEY{DASHES}\n{RANDOM}\n{RANDOM}\nQq==\n{DASHES}END RSA PRIVATE KEY{DASHES}"
FORMS = [
    *(
        ("use {} now", start + RANDOM)
        for start in ("sk-ant-api03-", "sk-", "ghp_", "sk_live_", "hf_", "xoxb-1", "AIza")
    ),
    ("id {}.", "AKIA" + "B7" * 8),
    ("{}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ("key:\n{}\ndone", PRIVATE_KEY),
    ("{}", PRIVATE_KEY[:70]),
    ("postgres://ann:{}@db/shop", "p@ss"),
    ("redis://:{}@db", RANDOM),
    ("-H 'Authorization: Bearer {}'", "abcdefgh"),
    ("Authorization: Basic {}", "YW5uOnB3ZA=="),
    ("PAY_TOKEN={} make", "swordfish"),
    ("export STRIPE_KEY='{}'", "swordfish"),
    ("PGPASSWORD={} psql", "1234"),
    ('DB_PASSWORD="{}"', "two words"),
    ("/v1?api_key={}&page=2", "swordfish"),
    ("/v1?key={}", RANDOM),
    ("password: {}", "hunter2"),
    ("x-api-key: {}", RANDOM),
    ('{{"clientSecret": "{}"}}', "swordfish"),
    ('{{\\"token\\": \\"{}\\"}}', RANDOM),
    ("login --password {} now", "hunter2"),
    ("aws_secret_access_key = {}", RANDOM + "/x+y"),
]


@pytest.mark.parametrize(("around", "secret"), FORMS)
def test_a_secret_is_masked_once(around, secret):
    masked = mask(around.format(secret))
    assert masked == around.format(MASK) == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=4096 MAX_TOKENS=4096 TOKEN_LIMIT=200000 tokens_in: 12345678",
        "sorted(rows, key=len), key=lambda row: row.id, SORT_KEY=name, monkey=banana",
        'API_KEY=$API_KEY TOKEN="${TOKEN}" PASSWORD=<yours> https://ann:$PASS@host KEY_FILE=id.pem',
        "Client(api_key=api_key, token=self.token, password=read_password())",
        "The token: expired. A bearer token, basic arithmetic, and the --password option. Secret: nothing",
        "def login(password: str, token: Token | None = None)",
        "SECRET_KEY = 'secret2', SECRET_KEY='test-secret-key'",
        "task-0123456789abcdefghijklmnop, sk-learn-compatible-estimators, http://localhost:8080/a@b",
        '{"key": "src/app2.py", "token": "word"} PWD=/home/ann KeyError: \'user_id2\' tests_passed=true',
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize(("around", "secret"), FORMS)
def test_no_cut_shows_the_start_of_a_secret(around, secret):
    for lead in range(230, 300):
        text = "." * lead + " " + around + " and so on" * 3000
        assert excerpt(text.format(secret)) == excerpt(text.format(MASK))


@given(st.lists(st.sampled_from([around.format(secret) for around, secret in FORMS] + ["word", "key", "="])))
def test_masking_twice_changes_nothing(parts):
    masked = mask(" ".join(parts))
    assert mask(masked) == masked and RANDOM not in masked
