"""The words around a name that say whether it is a person's. Those that look back end in `$`."""

import re

from ._rule import vocabulary

TITLES = vocabulary("mr mrs ms miss mx dr prof professor rev revd sgt mme mlle herr frau sra senor senora")
ROLES = vocabulary(
    "customer cust client patient tenant guest buyer seller user member applicant passenger resident holder "
    "cardholder policyholder accountholder recipient sender caller employee colleague claimant complainant "
    "subscriber student pupil landlord landlady owner homeowner manager driver courier contact reporter "
    "author requester requestor assignee payee payer beneficiary candidate donor shopper borrower lodger "
    "carer nurse supervisor receptionist keyholder caretaker neighbour neighbor friend wife husband partner "
    "son daughter mother father mum mom dad brother sister aunt uncle grandmother grandfather child spouse "
    "kin guardian attn witness engineer technician assistant rep traveller traveler purchaser occupant vet "
    "boss pt cx reviewer commenter visitor attendee participant respondent lead director officer "
    "worker cleaner"
)
PARTICLES = vocabulary(
    "van von der den de del della di da das dos du la le bin binti bint ibn al el ni mac ter ten"
)
PREMISES = vocabulary(
    "street st road rd lane avenue ave drive close way square place court crescent terrace gardens park "
    "hill hall house church bridge green market cross station row quay wharf parade boulevard blvd centre "
    "center mall arms inn bar pub shop store stores books bank school college tower castle bay beach lake "
    "wood farm mill garden kitchen coffee express motors sons brothers bros ltd plc inc llc llp co gmbh "
    "corp group trattoria osteria ristorante pizzeria taqueria brasserie patisserie boulangerie tandoori "
    "max pro plus zero strasse platz allee"
)
NEVER_NAMES = vocabulary(
    "a an the in on at to of for and or but if is was so no not do he she it we you i me my our his her "
    "their this that then there here see go ask call ring tell visit check take look find buy get let "
    "please dear hi hello hey thanks from with by as be has had can any all one new long via per name said "
    "says sir lord lady unknown none"
)
LEAD = re.compile(
    r"(?<![^\W\d_])([^\W\d_]+)(?:'s|s')?([\"'*\]]{0,3} ?[:=,(.-]?[ *\"'(]{0,4}|,? (?:is|was|named|called) )$"
)
NAME_LABEL = re.compile(
    r"(?i)(?:(?:(?:first|last|full|given|family|middle|maiden|sur|fore"
    r"|nick|display|legal|real|contact|holder|user"
    r"|customer|client|patient|guest|recipient|billing|shipping|my|her|his)(?:'s)?[ _-]?name(?: is| was)?"
    r"|\"(?:first|last|given|family)(?=\")|name on (?:the )?\w+(?: is)?|under the name(?: of)?"
    r"|in the name of|\b[fl]name)[\"']? ?[:=]?"
    r"|(?:regards|sincerely|cheers|best wishes|thanks|best),\r?\n)[ *\"']{0,4}$"
)
PERSON_BEFORE = re.compile(
    r"(?i)(?:\b(?:e-?mailed|texted|messaged|phoned|called|rang|told"
    r"|tell|asked|met|thanks?|dear|hi|hello|hey|cc"
    r"|ping(?:ed)?|refund(?:ed)?|contacted|notify|notified|remind(?:ed)?"
    r"|invoiced|behalf of|ask(?:ed)? for|i'm|i am"
    r"|(?:sp(?:oke|eak)|talk|chat|check|confirm)\w* (?:to|with)"
    r"|(?:assign|belong|address|register|escalat)\w* to"
    r"|(?:plac|sign|rais|report|book|order|request|submitt|approv|collect"
    r"|review|paid|sent|fil|open|creat)\w* (?:for )?by"
    r"|(?:parcel|package|order|refund|booking|reservation|appointment|prescription"
    r"|delivery|table|gift) (?:is )?(?:for|under)"
    r"|(?:message|email|complaint|call|text|note|voicemail|ticket) from"
    r"|according to|per|this is|it'?s|ok|sorry|named),? "
    r"|(?:(?<![\w ])name|\bfrom|\bto|\bcc|[ _-]by)[\"'*]{0,2} ?[:=][ *\"']{0,4})$"
)
PERSON_AFTER = re.compile(
    r"(?i),? (?:who|whose|said|says|told|wrote|asked|asks|wants|wanted"
    r"|thinks|complain\w+|reported|ordered|bought"
    r"|paid|phoned|called|rang|emailed|texted|replied|mentioned|requested"
    r"|booked|lives|lived|disputes|claims|left"
    r"|signed|rated|cancell?ed|never (?:got|received)|(?:in|from) (?:accounts|billing|dispatch|sales|finance"
    r"|hr|support)|would like|needs|aged|was (?:charged|refunded|born|billed|told)"
    r"|(?:has )?(?:lost|moved house))\b"
    r"|'s? (?:order|refund|account|card|parcel|booking|email|phone|mobile"
    r"|home|house|flat|complaint|passport|wife"
    r"|husband|son|daughter|mother|father|mum|dad|payment|claim|package|appointment|prescription|ticket)\b"
    r"|[ ,(<|\"\t-]{1,4}(?:[\w.+-]{1,40}@|\+\d|07\d{3}|dob\b|born\b|age \d)"
    r"|,? \(?(?:the|our|a) (?:customer|client|tenant|patient|buyer|guest|owner|manager)\b"
)
VENUE_BEFORE = re.compile(
    r"(?i)\b(?:at|in|inside|outside|near|opposite|visit|the|into|towards"
    r"|via|on|(?:go|walk|head|travel|drive) to"
    r"|(?:branch|front|statue|portrait|photo|window|bust|mural|copy|bottle|pair|pack|box) of"
    r"|saint|st\.?|next to"
    r"|(?:book|novel|album|painting|written) by|nearest|local|rue|calle|avenida|rua|piazza|plaza|casa|chez"
    r"|compare|buy|count|stocks?|sells?|price of|look for|\d+) $|[A-Z]\w+'s $"
    r"|(?:shop|store|business|company|brand|product|venue|city|town|merchant"
    r"|branch|vendor|item)(?:[ _]?name)?\W{1,5}$"
)
VENUE_AFTER = re.compile(
    r"(?:'s)?(?:,? (?:on|at) \d*\s?[A-Z]\w+ (?:St|R|Lane|Ave|Sq|Way)| (?:still )?(?:shops?|stores?|branch"
    r"|outlet|restaurant|caf[eé]|salon|showroom|gallery|station|statue"
    r"|mural|plaque|exhibition|concert|poster|sells"
    r"|stocks|opens|closes|trades|serves|delivers|(?:has|does) a (?:shop|store|branch|menu|\w+ menu)\w*|tea"
    r"|facings|is (?:still )?(?:open|closed|shut|trading)|range|display|counter|brand|books?|novel)\b)"
)
ERRAND_BEFORE = re.compile(r"(?i)\b(?:photograph|check|find|locate|confirm|whether|that|if|is|does|of) $")
PART_OF_A_TRADE_NAME = re.compile(r"'s? (?!I\b)[A-Z][a-z]| & [A-Z]| and (?:Sons?|Daughters?|Co)\b")
