"""Credentials known by their shape, wherever they appear."""

import re
from collections.abc import Iterator

from .._rule import Match, Rule, Span
from ._values import with_wrapped_tail

# Vendor, prefixes, and what follows them. Lengths are loose, because logs cut keys short.
_VENDORS = (
    ("handoff", "hsdk_", r"[0-9a-f]{12,}", "{h48}"),
    ("aws", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}", "{U16}"),
    ("github", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{12,}", "{a36}"),
    (
        "gitlab",
        "glpat- gldt- glrt- glptt- glcbt- glft- gloas- glagent- glsoat- glimt- GR1348941",
        r"[\w.-]{15,}\w",
        "{a20}",
    ),
    ("stripe", "sk_live_ sk_test_ rk_live_ rk_test_", r"\w{8,}", "{a24}"),
    ("webhook_signing", "whsec_ whsk_", r"[\w+/]{12,}=*", "{b32}"),
    ("openai_anthropic", "sk-", r"(?=[\w-]{0,60}[A-Z0-9])[\w-]{18,}", "proj-{a48}"),
    ("google", "AIza GOCSPX- ya29. 1//0", r"[\w.-]{19,}[\w-]", "{a35}"),
    ("slack", "xoxb- xoxp- xoxa- xoxs- xoxr- xoxe- xoxc- xapp-", r"[\w-]{10,}", "{d12}-{a24}"),
    ("sendgrid", "SG.", r"[\w-]{16,}\.[\w-]{16,}", "{a22}.{a43}"),
    ("twilio_mailgun", "SK key-", r"[0-9a-f]{32}", "{h32}"),
    ("package_registry", "npm_ pypi- rubygems_ dckr_pat_", r"(?=[\w-]{0,40}\d)[\w-]{24,}", "7{a35}"),
    (
        "model_host",
        "hf_ gsk_ r8_ xai- pplx- lsv2_ tvly- pcsk_ nvapi-",
        r"(?=\w{0,40}[A-Z0-9])[\w-]{24,}",
        "7{a33}",
    ),
    ("shop", "shpat_ shpss_ shpca_ shppa_ sq0atp- sq0csp- EAAA", r"[\w-]{20,}", "{h32}"),
    ("cloud", "dop_v1_ doo_v1_ hvs. hvb. dp.pt. dp.st. sbp_ sb_secret_ tskey- nfp_", r"[\w-]{20,}", "{h40}"),
    ("workplace", "lin_api_ ntn_ ATATT PMAK- figd_ glsa_ sntrys_ NRAK- xkeysib-", r"[\w=-]{20,}", "{a40}"),
    (
        "data_platform",
        "dapi AKCp pscale_tkn_ pscale_pw_ pul- AVNS_ glc_ sqp_ squ_",
        r"(?=[\w-]{0,40}\d)[\w-]{18,}",
        "7{h31}",
    ),
    ("age", "AGE-SECRET-KEY-", r"\w{20,}", "{U58}"),
)
_BEGIN = "-" * 5 + "BEGIN"
_END = "-" * 5 + "END"


def _with_wrapped_tail(match: Match) -> Iterator[Span]:
    yield with_wrapped_tail(match.string, match.span())


def _vendor_rule(vendor: str, prefixes: str, body: str, sample: str) -> Rule:
    return Rule(
        f"{vendor}_key",
        "api_key",
        triggers="|".join(re.sub(r"\d", "0", prefix.lower()) for prefix in prefixes.split()),
        pattern=(
            rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:{'|'.join(map(re.escape, prefixes.split()))})"
            rf"(?:{body}|\w{{0,24}}(?=\r?\n(?![a-z]{{8}}|[A-Z][a-z]{{7}})[A-Za-z0-9]{{8}}))"
        ),
        locate=_with_wrapped_tail,
        hides=tuple(f"saw «{prefix}{sample}» there" for prefix in prefixes.split()),
    )


RULES = (
    Rule(
        "private_key",
        "private_key",
        triggers="private key",
        pattern=(
            r"-{3,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{3,5}"
            r"(?:(?:[^-]|-(?!--)){0,20000}+-{3,5} ?END [A-Z0-9 ]{1,50}-{3,5}"
            r"|(?:(?:\s|\\n){0,40}[\w+/=]{16,})*)"
        ),
        hides=(
            f"«{_BEGIN} EC PRIVATE KEY-----\n{{b64}}\n{{b9}}\n{_END} EC PRIVATE KEY-----» failed",
            f"«{_BEGIN} PRIVATE KEY-----\n{{b64}}» was cut short",
        ),
    ),
    Rule(
        "jwt",
        "token",
        triggers="eyj",
        pattern=r"(?<![A-Za-z0-9_-])eyJ[\w-]{8,}+(?:\.[\w-]*[\w-]){1,4}",
        locate=_with_wrapped_tail,
        hides=("got «eyJ{a20}.{a30}.{a43}».",),
    ),
    *(_vendor_rule(*vendor) for vendor in _VENDORS),
    Rule(
        "chat_webhook",
        "token",
        triggers="hooks.|/webhook",
        pattern=(
            r"(?:hooks\.slack\.com/\w{1,12}|hooks\.zapier\.com/hooks"
            r"|/api/webhooks|/webhookb2)/(?P<v>[\w/@-]{12,})"
        ),
        hides=("https://discord.com/api/webhooks/«{d18}/{a60}»",),
    ),
    Rule(
        "telegram_bot",
        "token",
        triggers="0:aa",
        pattern=r"(?<!\d)\d{8,10}:AA[\w-]{30,}",
        hides=("/bot«{d9}:AA{a33}»",),
    ),
    Rule(
        "url_token",
        "token",
        triggers="://",
        pattern=r"://(?P<v>[\w-]{20,200})@",
        hides=("https://«{h32}»@ingest.example.com/4",),
    ),
    Rule(
        "password_hash",
        "password",
        triggers="$0|$argon",
        pattern=r"\$(?:2[aby]|[156]|argon2(?:id|i|d))\$[\w./$=,+]{20,}",
        hides=("stored as «$2b$12${a53}»",),
    ),
    Rule(
        "mailchimp_key",
        "api_key",
        triggers="-us0",
        pattern=r"\b[0-9a-z]{32}-us\d\d?\b",
        hides=("saw «{h32}-us7» there",),
    ),
    Rule(
        "dotted_token",
        "token",
        triggers="",
        pattern=r"(?=[MNOps])(?<![\w./-])(?:s\.[A-Za-z0-9]{24}\b"
        r"|[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{25,}|pat\w{14}\.[0-9a-f]{64})",
        hides=("saw «M{a23}.{a6}.{a27}» there", "saw «pat{a14}.{h64}» there"),
    ),
)
