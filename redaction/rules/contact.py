"""Emails, phones and handles. A business's published ones stay; in doubt, they go."""

import re

from .._lexicon import is_english
from .._records import is_business_field, is_personal_field
from .._rule import Match, Rule, after, before, clause_before, digits, vocabulary

_SHARED_MAILBOXES = vocabulary(
    "info hello enquiries enquiry inquiries contact sales support help bookings booking reservations office "
    "reception shop store orders press events customerservice customerservices customercare feedback"
)
_PERSONAL = (
    r"(?i)(?<![a-z])(?:(?:customer|client)(?!s? (?:service|care|support|line|helpline|relations))"
    r"|buyer|guest|patient|tenant|user|caller"
    r"|her|his|my|home|personal|private|mobile|cell|direct|mrs?|ms|owner|manager|on file)(?![a-z])|\ufffc"
)
_BUSINESS = (
    r"(?i)\b(?:public|published|listed|advertised|shop|store|branch"
    r"|business|restaurant|caf[eé]|pub|salon|hotel"
    r"|pharmacy|surgery|clinic|library|museum|garage|venue|council|reception|switchboard|front desk|main line"
    r"|helpline|hotline|bookings?|enquiries|customer services?|its|sign"
    r"|website|directory|listing|box office)\b"
)
_CALL_A_BUSINESS = r"\b(?i:ring|call|phone|telephone) (?:[Tt]he )?(?:[A-Z&][\w'&]* ){1,5}(?:on |at |\()$"
_BUSINESS_ADDRESS = (
    r"[A-Z][\w']+(?:,| at| on|\n| \() ?(?:\d{1,5}\w? )?(?:[A-Z]\w* ){1,3}"
    r"(?:St|Street|Rd|Road|Ave|Avenue|Lane|Way|Blvd|Square|Parade|Place|Row)\b[\w ,.]{0,40}"
    r"[\s(,-]{1,3}(?i:(?:tel|phone)\W{1,3})?$"
)
_ERRAND = r"(?i)\b(?:hours|opens?|closes|stocks?|sells?|menu|prices?)\b"
_PHONE_LABEL = (
    r"(?i)(?<![a-z])(?:(?:tele)?phone|tel|mob(?:ile)?|cell|fax|whatsapp"
    r"|sms|text(?:ed)?|call(?:ed|back)?|r[ai]ng"
    r"|dial(?:l?ed)?|reach(?:ed|able)?|contact|msisdn|landline|desk|answering|messages to"
    r"|(?:her|his|my|their|your) (?:\w+ )?number|my registered|(?:i'm|i am|she's|he's) on)"
    r"(?![a-z])[^\d\n]{0,24}$"
)
_LABEL_AFTER = r"(?i)[ (-]{1,3}(?:mobile|cell|fax|office|home|work)(?:[),\\\n]|$)"
_OTHER_LABEL = (
    r"(?i)\b(?:ean|upc|gtin|isbn|sku|part|model|serial|barcode|batch|vat|tracking|item|product|company|order"
    r"|invoice|mpn|lot)(?:[ _](?:number|no|code|id))?\W{0,4}(?:is )?$"
)
_NOT_A_PHONE = (
    r"\d{4}-\d\d-\d\d|\d\d?[.-]\d\d[.-](?:\d\d|\d{4})(?: |$)|[01]\d[03]0 ?- ?\d{4}$|\d+\.\d+$|\d{6}$"
    r"|\d\d?\.\d\d ?- ?\d|20\d\d-20\d\d"
)
_GAP = r"(?: ?- ?|[ ./])?"
_SPOKEN_DIGIT = r"(?:(?:double|triple) )?(?:oh|zero|one|two|three|four|five|six|seven|eight|nine)"
_NOT_A_PROFILE = vocabulary(
    "p reel reels watch events groups pages marketplace explore search share help i home"
)
_AT = r"(?: ?[\[({<]at[\])}>] ?| at | @ )"
_DOT = r"(?: ?[\[({<]dot[\])}>] ?| dot )"


def _is_personal_email(match: Match) -> bool:
    mailbox, _, domain = match[0].lower().partition("@")
    if re.search(r"\.(?:png|jpe?g|webp|svg|gif)$", domain) or re.search(
        r"://(?:[^\s/]*|[^\s/]*:[^\s?]*)$", before(match)
    ):
        return False
    if mailbox not in _SHARED_MAILBOXES:
        return mailbox != "git"
    return bool(re.search(_PERSONAL, clause_before(match, 40)))


def _is_personal_phone(match: Match) -> bool:
    lead, number = clause_before(match), digits(match[0])
    if not 6 <= len(number) <= 15 or re.search(_OTHER_LABEL, lead):
        return False
    is_field = bool(re.search(r"[:=]\s?[\"']?$", before(match, 3)))
    if re.search(_PERSONAL, lead[-40:]):
        return True
    if is_field and is_personal_field(match) and not re.search(_BUSINESS, lead[-30:]):
        return True
    if re.match(r"(?:0|44)(?:80[08]\d?|(?:3[0347]|8[47])\d\d)\d{6}$|1?8(?:00|88|77|66|55)\d{7}$", number):
        return False  # Freephone and non-geographic numbers belong to organisations.
    if re.match(r"(?:0|440?)7\d{9}$", number):
        return not re.search(r"(?i)\b(?:public|published|advertised)\b", lead)
    if is_field and is_business_field(match):
        return False
    wider = before(match, 140)
    if not re.search(_PERSONAL, wider) and (re.search(_BUSINESS_ADDRESS, wider) or re.search(_ERRAND, wider)):
        return False
    if re.search(_BUSINESS, lead[-50:]) or re.match(r"(?i)\W{1,3}(?:is )?the (?:shop|store)", after(match)):
        return False
    return not re.search(_CALL_A_BUSINESS, lead)


def _is_personal_account(match: Match) -> bool:
    if re.search(_PERSONAL, clause_before(match, 40)):
        return True
    return not re.search(_BUSINESS + r"|\b(?:their|official)\b", clause_before(match))


def _is_personal_page(match: Match) -> bool:
    """On sites that businesses share with people, a page that an errand consults is the business's."""
    if match["v"].lower() in _NOT_A_PROFILE:
        return False
    if re.search(_PERSONAL + r"|\b(?:she|he|profile)\b", clause_before(match, 50)):
        return not re.search(_BUSINESS, clause_before(match, 25))
    is_consulted = re.search(_ERRAND, before(match, 80) + after(match, 80))
    return not (match["code_host"] or is_consulted) and _is_personal_account(match)


RULES = (
    Rule(
        "email",
        "email",
        triggers="@",
        pattern=r"(?<![\w.+-])\w[\w.+'-]{0,80}@(?:[\w-]{1,63}\.){1,6}[^\W\d_]{2,24}",
        accept=_is_personal_email,
        hides=("wrote to «sean.o'hare+x@example.co.uk».", "the customer uses «info@example.com»"),
        keeps=("write to bookings@example.com", "logo@2x.png", "react@18.2.0"),
    ),
    Rule(
        "spelt_email",
        "email",
        triggers="dot|at]|at)|at}|at>| @ | at gmail| at hotmail| at yahoo| at outlook| at icloud",
        pattern=(
            rf"(?i)(?<![\w.+-])[\w.+-]{{1,40}}(?:(?:{_DOT}| underscore )[\w-]{{1,30}}){{0,3}}{_AT}"
            rf"[\w-]{{1,40}}(?:(?:{_DOT}|\.)[a-z]{{2,20}}){{1,3}}\b"
            # In "me at jo dot lee at example dot org", the first "at" is only a word.
            rf"(?!(?:(?:{_DOT}|\.| underscore )[\w-]{{1,30}}){{0,3}}"
            rf"{_AT}[\w-]{{1,40}}(?:{_DOT}|\.)[a-z]{{2}})"
        ),
        accept=lambda match: re.search(
            r"(?i)\bdot\b|\Wat[^\w ]|@|gmail|hotmail|yahoo|outlook|icloud", match[0]
        ),
        hides=("it is «jo(at)example(dot)org»", "Reach me at «kofi dot boateng at example dot org»"),
        keeps=("look at example.com for the dot",),
    ),
    Rule(
        "phone",
        "phone",
        triggers="000|00 00|00.00|00-00|00 - 00",
        pattern=(
            r"(?<![\w/£$€.-])(?<!\d )(?=[+\d]|\(\+?\d{1,5}\))"
            r"(?:\(?(?:\+ ?|00)[1-9]\d{0,2}\)?(?:[ .-]?\(\d{1,4}\))?"
            rf"(?:{_GAP}\d){{6,12}}|\(?0 ?7\d{{3}}\)?(?:{_GAP}\d){{6}}"
            r"|\(?0[1-9]\d{0,3}\)?(?: - | ?/ ?(?=\d{5}))?(?:[ -]?\d){6,9}|0[1-9](?:\.\d\d){4}|447\d{9}"
            r"|\(\d{2,3}\) ?\d{3,5}(?: - |[ -])\d{3,4}"
            r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d(?: - |[ .-]))\d{3}(?: - |[ .-])\d{4})"
            r"(?: ?(?:x|ext\.?) ?\d{1,5})?(?![\w:]|[.-]\d)"
        ),
        accept=lambda match: (
            len(digits(match[0])) >= 9
            and not re.match(
                r"\d\d-\d\d-\d{4}|0\d[03]0 ?- ?\d{4}|\+\d+\.\d{4}|(?!00(?:44|1)[1-9]\d{9}$)\d{12,}$", match[0]
            )
            and _is_personal_phone(match)
        ),
        hides=(
            "try «(212) 555-0147» or «+49 30 5550 1234»",
            "she left («020 7946 0321»)",
            "try «07700 - 900461», «07700.900.462» or «(415) 555 - 0132»",
            "caller_id=«00447700900461»",
        ),
        keeps=(
            "the store's number is (212) 555-0147",
            "call 0800 123 4567",
            "open 0900-1730",
            "UPC 036000291452",
        ),
    ),
    Rule(
        "labelled_phone",
        "phone",
        triggers=(
            "phone|tel|mob|cell|fax|whatsapp|sms|text|call|ring|rang|dial|reach|contact|msisdn|line|number"
            "|desk|answering|messages|registered| on 0|office|home|work"
        ),
        pattern=r"(?<![\w/£$€.-])\+?(?:\((?=\d{1,5}\)))?\d(?:(?: - |[ ().-]{0,2})\d){5,14}(?![\w:])",
        accept=lambda match: (
            (re.search(_PHONE_LABEL, before(match, 40)) or re.match(_LABEL_AFTER, after(match, 16)))
            and not re.match(_NOT_A_PHONE, match[0])
            and not re.search(r"(?:\d |[Ii][Dd]\W{1,3})$", before(match, 6))
            and _is_personal_phone(match)
        ),
        hides=("cell: «4155550132»", "phone_number=«98765 43210»"),
        keeps=("called on 2027-01-08",),
    ),
    Rule(
        "spoken_phone",
        "phone",
        triggers="oh |zero|one|two|three|four|five|six|seven|eight|nine",
        pattern=rf"(?i)\b{_SPOKEN_DIGIT}(?:,?[ -]{_SPOKEN_DIGIT}){{6,14}}\b",
        hides=("call me on «oh seven seven double oh nine double oh four one eight»",),
        keeps=("aisles one, two, three and four",),
    ),
    Rule(
        "handle",
        "handle",
        triggers="@",
        pattern=r"(?<![\w@/.\ufffc:})-])@[A-Za-z_][\w.]{1,30}\w(?![\w/(]|\.\w|-[\w-]{1,40}/)",
        accept=_is_personal_account,
        hides=("she posts as «@mossy_92»",),
        keeps=("the shop's Instagram is @marlowcycles", "npm i @types/node @material-ui/core"),
    ),
    Rule(
        "profile_link",
        "handle",
        triggers="/in/|t.me/|wa.me/|paypal.me/",
        pattern=r"(?:linkedin\.com/in|\bt\.me|wa\.me|paypal\.me)/(?P<v>[\w-]{3,80})",
        hides=("see linkedin.com/in/«mossy-92»",),
    ),
    Rule(
        "social_page",
        "handle",
        triggers=".com/|.net/|.app/|.tv/|.me/",
        pattern=(
            r"(?i)(?<![\w.-])(?:https?://)?(?:\w{1,6}\.)?"
            r"(?:(?:facebook|fb|instagram|twitter|x|tiktok|pinterest|venmo|(?P<code_host>github|gitlab))\.com/"
            r"(?:profile\.php\?id=|people/|u/|@)?|(?:threads\.net|twitch\.tv|m\.me|cash\.app)/[@$]?"
            r"|[\w-]{1,30}\.(?:com|net|app)/(?:@|(?:u|user|profile|athletes|add)/))(?P<v>\w(?:[\w.-]{0,60}\w)?)"
        ),
        accept=_is_personal_page,
        hides=(
            "Customer's profile is https://www.facebook.com/«gideon.marsh.5521».",
            "he posted at x.com/«gmarsh»/status/12 and reddit.com/user/«mossy_92»",
        ),
        keeps=(
            "the shop's page is https://www.facebook.com/marlowcycles",
            "instagram.com/marlowcycles gives different hours",
            "see https://github.com/psf/requests/issues/12",
        ),
    ),
    Rule(
        "username",
        "handle",
        triggers="user|handle|login|screen",
        pattern=(
            r"(?i)\b(?:(?:user[ _]?name|screen[ _]?name|handle|login|user)"
            r"[\"']? ?[:=] ?[\"']?|username (?:is )?"
            r"|(?:user|handle) (?=[a-z]{1,30}[._\d]\w))(?P<v>[a-z][\w.-]{1,40}\w)(?![\w@])"
        ),
        accept=lambda match: not is_english(match["v"]),
        hides=("username: «jbloggs»", "user «kat_w88» reported it"),
        keeps=("username and password", "user: please check"),
    ),
)
