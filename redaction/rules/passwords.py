"""Secrets known by their label, in settings, headers, commands, URLs and prose."""

import re
from collections.abc import Iterator

from .._disguises import MASK
from .._lexicon import is_english
from .._rule import Match, Rule, Span, after, before

_PASSWORD = (
    r"(?:pass(?:[ _-]?(?:word|phrase|code)|wd|wort)|(?<![a-z])(?:pwd?|psk|pword)|(?-i:Pwd|PWD)"
    r"|(?<=[_.])pass|(?-i:(?<=[a-z])Pass))"
)
_PASSWORD_TRIGGERS = "pass|pw|psk"
_KEY = (
    r"(?:secret|token|key|credentials?|creds|auth|signature|(?<![a-z])(?:sig|sid|pat|pass|jwt|salt|hmac)"
    r"|sess(?:ion)?[_-]?id|session|bearer|csrf|xsrf|cookie(?!: ))"
)
_KEY_TRIGGERS = "secret|token|key|cred|auth|sig|sid|pat|pass|jwt|salt|hmac|sess|bearer|srf|cookie"
_ASSIGNED = (
    r"(?:[_-]?(?:id|value|hash|base|b64|prod|live|test|old|new|confirm(?:ation)?|\d))?"
    r"""["'`*\]]{0,3}[ \t]{0,20}(?P<sign>=>|:=|==?|:|>(?=[^<\s]{1,200}</))\**[ \t]{0,20}"""
)
# A lookahead, so that a label inside a harmless value is still tried.
_VALUE = r"""(?=(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote)).){1,400})(?P=quote)|["'`]?(?P<v>\S{1,400}))"""
_REST_OF_VALUE = re.compile(r"\S{1,8000}")
_END_OF_VALUE = re.compile(r"""[&;,](?=[A-Za-z_][\w ]{0,30}=)|["'`](?=[,;)}\]]|$)|</""")
_NO_VALUE = re.compile(
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$?\{\{? ?[\w.]+ ?\}{0,2}|\$\(.*|%\w+%|%s|<[\w -]+>?|[xX*•.#_-]+|\W+"
    r"|(?i:null|none|nil|true|false|undefined|n/a|str|\[?(?:redacted|hidden|filtered)\]?|your[_-].*)"
    r"|(?:os\.|process\.env|env[.\[(:]|settings\.|config[.\[]|self\.).*|[a-z_.]+\(.*|~?/[a-z]+/[\w./-]*"
    r"|[A-Z]+(?:_[A-Z]+)*_(?:KEY|TOKEN|SECRET|PASSWORD|PASS)"
)
_MEASURE = re.compile(
    r"(?i)[£$€][\d,.]+[km]?|\d{1,4}(?:st|nd|rd|th|[ap]m|[a-z]{1,2}|-[a-z]+|\+)|\d{1,2}[:.]\d\d(?:[ap]m)?"
    r"|\d{1,4}[/.-]\d\d?[/.-]\d{2,4}(?:T[\d:.+Z]+)?|v?\d+(?:\.\d+)+|[a-z]+://.*|www\..*|[^@]+@[\w.-]+\.[a-z]+"
    r"|sha-?\d+|argon2\w*|pbkdf2|oauth2|base64|wpa\d.*|utf-?8"
)
_LINE_ENDS = re.compile(r"[.,;)]?[ \t]*(?:[\r\n]|$)|[.,;)]\s")


def _value(match: Match) -> tuple[str, Span]:
    """The value after a label, less the punctuation that belongs to the text around it."""
    if match["quoted"]:
        return match["quoted"], match.span("quoted")
    start = match.start("v")
    value = _END_OF_VALUE.split(match["v"], maxsplit=1)[0].rstrip(".,;:")
    while value and value[-1] in ")]}" and not set(value) & set("([{"):
        value = value[:-1].rstrip(".,;:")
    end = start + len(value)
    if len(value) > 390 and (rest := _REST_OF_VALUE.match(match.string, end)):
        end = rest.end()
    return value, (start, end)


def _is_blank(value: str) -> bool:
    return not value or value[0] == MASK or bool(_NO_VALUE.fullmatch(value))


def _is_wording(value: str) -> bool:
    words = re.split(r"[-_/' ]", value.rstrip("!?"))
    return all(len(word) < 3 or is_english(word) for word in words) and not re.search(r"\d", value)


def looks_like_password(value: str) -> bool:
    """Whether a word is too odd to be part of the sentence around it."""
    if len(value) < 5 or _is_blank(value) or _MEASURE.fullmatch(value):
        return False
    return bool(re.search(r"\d|[^\W_][!@#$%^&*+=~?]+[^\W_]", value))


def looks_random(value: str) -> bool:
    """Whether a string was made by a machine, rather than spelt from words."""
    if len(value) < 12 or _is_blank(value) or _MEASURE.fullmatch(value):
        return False
    words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", value)
    spelt = sum(len(word) for word in words if is_english(word))
    runs = len(re.findall(r"\d+|[A-Z]+[a-z]*|[a-z]+", value))
    return spelt < len(value) / 2 and runs >= 4 and bool(re.search(r"\d|[a-z][A-Z]", value))


def _ends_clause(match: Match, span: Span) -> bool:
    return bool(_LINE_ENDS.match(match.string, span[1], span[1] + 40))


def _assigned_password(match: Match) -> Iterator[Span]:
    value, span = _value(match)
    if _is_blank(value):
        return
    if match["quoted"] or match["sign"] != ":" or not _is_wording(value):
        yield span
    else:
        yield from _plain_words(match, value, span)


def _plain_words(match: Match, value: str, span: Span) -> Iterator[Span]:
    """A password made of ordinary words, unless they describe one: "the password is wrong"."""
    phrase = re.compile(_PHRASE).match(match.string, span[0], span[0] + 200)
    if phrase and "phrase" in match[0].lower():
        yield phrase.span()
    elif re.fullmatch(_ABOUT_A_PASSWORD, value.lower()):
        return
    elif value.count("-") >= 2 or _ends_clause(match, span) or re.match(_THEN, match.string[span[1] :][:9]):
        yield span


_PHRASE = r"(?: ?(?!(?:the|and|but|for|not|was|too|that|with|from)\b)[a-z]{3,}\b){3,24}"
_THEN = r" (?:if|and|but|for|when|so|then|\()"
_ABOUT_A_PASSWORD = (
    r"\w+(?:ed|ing|ly|able|ible)|\w+-\w+ed|case-sensitive|out-of-date"
    r"|\w{1,3}|wrong|(?:in)?correct|(?:in)?valid"
    r"|unknown|blank|empty|weak|strong|long|short|fine|okay|reset|secret|private|public|free|lost|stale|good"
    r"|(?:un)?necessary|optional|mandatory|written|shown|given|sent|kept|held|known|forgotten|gone|here|there"
    r"|that|this|what|same|different|still|also|now|never|right|(?:in)?secure|safe|below|above|none|please"
    r"|their|your|ours|only|with|from|just|about|under|behind|inside|current|present|absent|broken|being"
)


def _stated_password(match: Match) -> Iterator[Span]:
    value, span = _value(match)
    if _is_blank(value):
        return
    linked = match["link"] is not None
    if looks_like_password(value) or looks_random(value):
        yield span
    elif match["quoted"]:
        if linked or " " not in value:
            yield span
    elif linked and not _is_wording(value) and not _MEASURE.fullmatch(value):
        if len(value) >= 4 and not (match["gap"] and match["link"].strip() == "to"):
            yield span
    elif (linked and not match["gap"] and match["link"].strip() != "to") or value.count("-") >= 2:
        yield from _plain_words(match, value, span)
    elif not match["gap"] and len(value) >= 6 and value.isalpha() and not is_english(value):
        yield span


def _assigned_key(match: Match) -> Iterator[Span]:
    value, span = _value(match)
    label = (before(match, 14) + match[0]).lower()
    if re.search(r"(?:idempotency|cache|sort|partition|primary|foreign|public|object|issue)[_ -]?key", label):
        return
    certain = re.search(
        r"(?:secret|\btoken|(?:api|access|auth|refresh|private|licen[cs]e)[_ -]?(?:key|token)|\bpass)\W*$",
        label,
    )
    if " " in value or _is_blank(value):
        return
    if looks_random(value) and (certain or len(value) >= 16):
        yield span
    elif certain and len(value) >= 6 and not _MEASURE.fullmatch(value):
        if looks_like_password(value) or match["sign"] == "=" or match["quoted"]:
            yield span
    elif re.search(r"[_-](?:key|token)\W*$|cred", label) and len(value) >= 8 and looks_like_password(value):
        yield span


def _any_value(match: Match) -> Iterator[Span]:
    value, span = _value(match)
    if not _is_blank(value) and value[0] != "-":
        yield span


def _odd_value(match: Match) -> Iterator[Span]:
    value, span = _value(match)
    if (
        looks_like_password(value) and re.search(r"[A-Za-z]{2}", value) and not value.isupper()
    ) or looks_random(value):
        yield span


def _is_unlabelled_password(match: Match) -> bool:
    """Mixed case, digits and a symbol make a password anywhere; a word and digits do beside a login."""
    value = match[0].strip("*")
    if not re.search(r"[a-z]{3}", value) or "#" in value.rstrip("0123456789")[-1:]:
        return False
    if re.search(r"[A-Z]", value) and re.search(r"[$#%^&*@]|!.", value):
        return True
    if not re.fullmatch(r"[A-Za-z]{4,}[-_]?\d{2,}!?", value):
        return False
    return bool(
        re.match(r"(?i)\W{1,2}(?:to (?:log|sign|unlock|get in)|at the (?:login|password))", after(match))
        or re.search(
            (
                r"(?i)password\b[^.\n\ufffc]*"
                r"(?:\b(?:use|try|tried|enter|type|it'?s|it is)|:) \W?$"
            ),
            before(match),
        )
    )


def _cookie_values(match: Match) -> Iterator[Span]:
    for pair in re.compile(r"=([^\s;\"']{8,})").finditer(match.string, *match.span()):
        if re.search(r"\d", pair[1]) or looks_random(pair[1]):
            yield pair.span(1)


def _in_telling_context(match: Match) -> bool:
    """A random string is a secret unless it is plainly an identifier; a hash or UUID needs a cue."""
    value, lead = match[0], before(match, 50)
    if not looks_random(value):
        return False
    if re.search(r"(?i)(?:sha-?\d*|md5|hash|commit|checksum|digest|etag|idempotency.key)\W{0,4}$", lead):
        return False
    if re.search(r"(?:://|www\.)\S*$", before(match, 200)):
        return bool(re.search(_SECRET_ROUTE, lead + value)) and "/" not in value.strip("/")
    if re.search(r"(?i)(?:\b|_)(?:id|job|request|trace|run|order|sku|serial|tracking|ref)\W{1,4}$", lead):
        return False
    if re.search(_CUE, re.split(r"[.!?]\s", lead)[-1]) or re.match(_CUE_AFTER, after(match)):
        return True
    mixed = all(re.search(letters, value) for letters in ("[a-z].*[a-z]", "[A-Z].*[A-Z]"))
    changes = len(re.findall(r"[a-z](?=[A-Z0-9])|[0-9](?=[A-Za-z])", value))
    identifier = re.match(r"[a-z]{2,8}_[A-Za-z0-9]{1,28}$", value)
    return mixed and len(value) >= 24 and changes >= len(value) / 6 and not identifier


_CUE = (
    r"(?i)(?<![a-z])(?:(?:api)?keys?|tokens?|secrets?|cred(?:ential)?s?|auth(?:enticat\w+|ori[sz]\w+)?|bearer"
    r"|password|session|cookie|signature|(?:log|sign)(?:ged|ed)?[ -]?in|rotated|revoked)(?![a-z])"
)
_CUE_AFTER = (
    r"(?i)\W{1,3}(?:to (?:auth|log|sign)|(?:as|is|was) (?:the|my|our|an?) (?:\w+ )?(?:key|token|secret))"
)
_SECRET_ROUTE = (
    r"(?i)/(?:(?:web)?hooks?|reset[\w-]*|[\w-]*reset|verify|confirm|invite|magic[\w-]*|token|auth|login)/"
)

RULES = (
    Rule(
        "url_password",
        "password",
        triggers="://",
        pattern=r"://[^\s:/@]{0,100}:(?!\d{1,5}[/?])(?P<v>[^\s\"]{1,200})@(?=[\w\ufffc\[])",
        accept=lambda match: not _is_blank(match["v"]),
        hides=("amqp://guest:«p@ss/{a6}»@example.com/jobs",),
        keeps=("https://example.com:8443/@shop", "postgres://app:${DB_PASSWORD}@example.com/db"),
    ),
    Rule(
        "authorization_header",
        "token",
        triggers="bearer|basic|authorization",
        pattern=(
            r"(?i)(?:authorization[\"']?\s?[:=]\s?[\"']?(?:[a-z-]{3,10} )?|\bbearer )"
            r"(?P<v>[\w.~+/:-]{8,}=*)"
        ),
        accept=lambda match: not _is_wording(match["v"]) and not _is_blank(match["v"]),
        locate=lambda match: [(match.start("v"), match.start("v") + len(match["v"].rstrip(".:")))],
        hides=("Authorization: Token «{h40}»", "sent bearer «{a12}»."),
        keeps=("Authorization: Bearer $TOKEN", "uses bearer authentication"),
    ),
    Rule(
        "cookie_header",
        "token",
        triggers="cookie",
        pattern=r"(?i)cookie[\"']?:? [\"']?(?:[\w.-]{1,60}=[^\s;]{0,4000}(?:; ?)?){1,40}",
        locate=_cookie_values,
        hides=("Set-Cookie: _shop=«{h26}»; lang=en",),
    ),
    Rule(
        "assigned_password",
        "password",
        triggers=_PASSWORD_TRIGGERS,
        pattern=rf"(?i){_PASSWORD}{_ASSIGNED}{_VALUE}",
        locate=_assigned_password,
        hides=("PGPASSWORD=«{a9}» psql", "{'pwd': '«two words»'}", "password: «sunshine»", "<pw>«{a8}»</pw>"),
        keeps=("password: required", "password=$DB_PASSWORD", '"password": null', "Password: ********"),
    ),
    Rule(
        "stated_password",
        "password",
        triggers=_PASSWORD_TRIGGERS,
        pattern=(
            rf"(?i){_PASSWORD}(?:(?P<gap>(?: [\w'@.()\ufffc-]{{1,30}}){{1,7}}?)??"
            r"(?P<link> (?:is|was|to|of|as|be|reads|remains|->|-)"
            r"(?: (?:now|still|just|set to|probably))?:? |: |'s )"
            rf"(?=(?(gap)\S{{0,40}}[^a-z\s.,]|))|,? \(?){_VALUE}"
        ),
        locate=_stated_password,
        hides=(
            "the password for the back office is «Otter{d3}».",
            "reset the password to «{a10}»",
            "my passphrase is «correct horse battery staple».",
            "wifi password is «sunshine»",
        ),
        keeps=("The password is wrong.", "the password is on the receipt", "Password reset takes 24 hours"),
    ),
    Rule(
        "password_follows",
        "password",
        triggers="pass|pw",
        pattern=rf"(?i)(?:{_PASSWORD}|\bpass)(?::[ \t]*\r?\n[ \t]{{0,20}}|s?,? \(?){_VALUE}",
        locate=_odd_value,
        hides=("user ops pass «otter{d3}»", "Password:\n  «otter{d3}»", "password «otter{d3}» is stale"),
        keeps=("buy a day pass £4.50",),
    ),
    Rule(
        "another_password",
        "password",
        triggers="passw",
        pattern=rf"(?i)passwords?:? \S{{1,60}}(?<![a-z])(?:,| and| or|,? then) {_VALUE}",
        locate=_odd_value,
        hides=("passwords *** or «Otter{d3}»",),
    ),
    Rule(
        "security_answer",
        "password",
        triggers="answer|memorable",
        pattern=(
            rf"(?i)(?:(?:security|secret)[ _](?:question[ _])?answer|memorable (?:word|place))"
            rf"(?: is| was|\"?[:=]) ?{_VALUE}"
        ),
        locate=_any_value,
        hides=("her memorable word is «Pickle».",),
    ),
    Rule(
        "seed_phrase",
        "password",
        triggers="seed|mnemonic|recovery",
        pattern=(
            r"(?i)(?:(?:seed|recovery)[ _](?:phrase|words)|mnemonic)(?: is)?\W{1,4}"
            r"(?P<v>[a-z]{3,8}(?: [a-z]{3,8}\b){11,23})"
        ),
        hides=("mnemonic: «" + " ".join(["otter"] * 12) + "»",),
    ),
    Rule(
        "password_then_label",
        "password",
        triggers="pass",
        pattern=(
            rf"(?i)(?<!\S){_VALUE}\S{{5,80}} (?:as|is|was|for) "
            rf"(?:the|my|our|her|his|their|a) (?:\w+ )?password"
        ),
        locate=_odd_value,
        hides=("typed «otter{d3}» as the password",),
    ),
    Rule(
        "login_pair",
        "password",
        triggers="log|sign|cred|admin|root|user|auth|wifi|wi-fi",
        pattern=(
            r"(?i)\b(?:(?:(?:log|sign)(?:ged|ed|ging)?[ -]?(?:in|on)(?:to)?"
            r"|cred(?:ential)?s?|user(?:name)?|auth|wi-?fi)\b"
            r"[^\n]{0,60}?[\w\ufffc](?: ?/ ?|:| and | with | using )(?=[^\s/]{0,30}\d)(?![^\s/]{0,60}/)"
            rf"|(?<!/)(?:admin|root)(?: ?/ ?|:)){_VALUE}"
        ),
        accept=lambda match: not re.search(r"(?:://|\s/)\S*$", match[0]),
        locate=_odd_value,
        hides=("creds are ops:«Otter{d3}!»", "signed in as kiosk / «otter{d3}»"),
        keeps=("login failed with 401", "user opened https://example.com/page2"),
    ),
    Rule(
        "password_shape",
        "password",
        triggers="!|$|#|%|^|*|@|log|sign|passw|unlock",
        pattern=(
            r"(?<![^\s\"'(])(?=[A-Za-z!$#%^*@-]{0,30}\d)[A-Za-z0-9]"
            r"[\w!$#%^&*@-]{6,40}+(?![^\s\"'),.;]|\.\w)"
        ),
        accept=_is_unlabelled_password,
        hides=("they gave me «Otter{d2}!x» yesterday", "use «otter{d3}» to log in"),
        keeps=("use code Spring20!", "Order#88 is in", "login page shows ERR_4012"),
    ),
    Rule(
        "command_password",
        "password",
        triggers=" -",
        pattern=(
            r"(?: (?:-u|--user|--auth)[ =][\"']?[^\s:]{1,80}:"
            r"|--(?:[a-z]+-)?(?:pass(?:word)?|token|secret|api-?key) "
            r"|\b(?:mysql\w*|mariadb)\b[^\n]{0,120}? -p"
            r"|\b(?:sshpass|login|mongo\w*|sqlcmd)\b[^\n]{0,120}? -[pP] ?"
            rf"|\bredis-cli\b[^\n]{{0,120}}? -a ){_VALUE}"
        ),
        locate=_any_value,
        hides=("mysql -u app -p«{a9}» shop", "tool --token «{a9}»", "redis-cli -a «{a9}» ping"),
        keeps=("mysql -u app -p shop", "docker run -p 8080:80 web"),
    ),
    Rule(
        "assigned_key",
        "api_key",
        triggers=_KEY_TRIGGERS,
        pattern=rf"(?i){_KEY}{_ASSIGNED}{_VALUE}",
        locate=_assigned_key,
        hides=("clientSecret: «{a20}»", "https://example.com/f?sv=2&sig=«{b43}»&sp=r", "SIGNING_KEY=«{h32}»"),
        keeps=("max_tokens=4096", "key=opening_hours", "token: expired", "api_key=YOUR_API_KEY"),
    ),
    Rule(
        "stated_key",
        "api_key",
        triggers="key|token|secret",
        pattern=(
            rf"(?i)(?:(?:api|access|licen[cs]e|product|recovery)[ _]?key"
            rf"|token|secret)(?: is| was)? {_VALUE}"
        ),
        accept=lambda match: len(match["quoted"] or match["v"]) >= 8,
        locate=_odd_value,
        hides=("the api key is «otter{d6}»",),
    ),
    Rule(
        "url_code",
        "token",
        triggers="=",
        pattern=r"[?&#](?:code|ticket|otp|t|k|s|nonce|magic|invite|reset|access|hash)=(?P<v>[\w.~+/-]{16,})",
        accept=lambda match: looks_random(match["v"]),
        hides=("https://example.com/callback?code=«{h24}»&lang=en",),
    ),
    Rule(
        "secret_route",
        "token",
        triggers="hook|reset|verify|confirm|invite|magic|token/|auth/|login/",
        pattern=rf"{_SECRET_ROUTE}(?:[\w-]{{1,24}}/){{0,3}}(?P<v>[\w-]{{16,}})",
        accept=lambda match: looks_random(match["v"]),
        hides=("https://example.com/password-reset/«{h32}»",),
    ),
    Rule(
        "random_string",
        "token",
        triggers="",
        pattern=r"(?<![\w+/-])[A-Za-z0-9_+/-]{16,}+={0,2}",
        accept=_in_telling_context,
        hides=("rotated the key, now «{h32}»", "tried «{a40}» twice"),
        keeps=(
            "request {h32} timed out",
            "https://docs.example.com/d/{a40}/edit",
            "AbstractFactoryBean2Builder",
        ),
    ),
)
