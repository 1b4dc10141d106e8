"""The words around a name that say whether it is a person's.

Those that look back end in `$`. Most are matched against lower-cased text: ignoring case is slower.
"""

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
    "worker cleaner founder founders colleagues customers player nephew niece cousin fiance fiancee "
    "kid boyfriend girlfriend roommate flatmate grandma grandpa granddaughter grandson teacher"
)
PARTICLES = vocabulary(
    "van von der den de del della di da das dos du la le bin binti bint ibn al el ni mac ter ten ap"
)
PREMISES = vocabulary(
    "street st road rd lane avenue ave drive close way square place court crescent terrace gardens park "
    "hill hall house church bridge green market cross station row quay wharf parade boulevard blvd centre "
    "center mall arms inn bar pub shop store stores books bank school college tower castle bay beach lake "
    "wood farm mill garden kitchen coffee express motors sons brothers bros ltd plc inc llc llp co gmbh "
    "corp group trattoria osteria ristorante pizzeria taqueria brasserie patisserie boulangerie tandoori "
    "max pro plus zero strasse platz allee nv ag sa spa holdings"
)
BUSINESSES = vocabulary(
    "room rooms tearoom tearooms cafe coffee restaurant diner bistro grill kitchen takeaway pizza pizzeria "
    "burgers chicken chips noodles deli bakery bakes butchers bar pub inn hotel shop shoppe store stores "
    "market mart emporium boutique books hardware studio salon barbers spa gym clinic surgery practice "
    "pharmacy chemist opticians garage motors autos repairs cleaners laundry launderette florist academy "
    "nursery gallery museum sweets cakes pies creamery parlour parlor ltd inc llc"
)
"""A capitalised phrase that ends in one of these is a business, even if it opens with Mr or Dr."""
MONTHS = vocabulary("january february march april may june july august september october november december")
NEVER_NAMES = vocabulary(
    "a an the in on at to of for and or but if is was so no not do he she it we you i me my our his her "
    "their this that then there here see go ask call ring tell visit check take look find buy get let "
    "please dear hi hello hey thanks from with by as be has had can any all one new long via per name said "
    "says sir lord lady unknown none"
)
NICKNAMES = vocabulary("pat bob sue rob jack joe tom tim ben dan ken ted jenny sally harry nick mike frank")
"""Dictionary words that, straight after a role, are names even in lower case."""
VENUE_OPENERS = vocabulary(
    "casa chez rue calle santa san maison mont cafe hotel villa los las fort port "
    "taqueria trattoria osteria ristorante pizzeria brasserie cite fratelli "
    "farmacia pharmacie apotheke apotheek backerei boulangerie patisserie panaderia padaria pasticceria "
    "metzgerei boucherie carniceria libreria librairie ferreteria supermercado mercado restaurante gelateria "
    "konditorei gasthaus gasthof galerie galeria museo musee teatro praxis"
)
TRADE = vocabulary(
    "price prices priced cost costs stock stocks stocked shelf shelves aisle facings sell sells selling sold "
    "buy brand brands product products sku pack packs bottle bottles range display menu shop shops store "
    "stores branch branches supermarket restaurant cafe pub stall market open opens opening closed closes "
    "shut hours photograph photo photos visit check verify confirm count compare sign station "
    "cheaper cheapest offer litre rating quote size sizes flavour flavor model "
    "api server error failed returned timeout deploy database sync webhook integration app down outage"
)
"""Words of errands and of software. Near them, an unknown capitalised word is likely to be a trade name."""
LEAD = re.compile(
    r"(?<![^\W\d_])([^\W\d_]+)(?:'s|s')?([\"'*\]]{0,3} ?[:=,(.-]?[ *\"'(]{0,4}|,? (?:is|was|named|called) )$"
)
NAME_LABEL = re.compile(
    r"(?:(?:(?:first|last|full|given|family|middle|maiden|sur|fore"
    r"|nick|display|legal|real|contact|holder|user"
    r"|customer|client|patient|guest|recipient|billing|shipping|my|her|his|your"
    r"|partner)(?:'s)?[ _-]?name(?: is| was)?"
    r"|\"(?:first|last|given|family)(?=\")|name on (?:the )?\w+(?: is)?|under the name(?: of)?"
    r"|in the name of|\b[fl]name)[\"']? ?(?:\?\sa(?:nswer)?:|[:=?])?"
    r"|(?:regards|sincerely|cheers|best wishes|thanks|best),\r?\n)[ *\"']{0,4}$"
)
PERSON_BEFORE = re.compile(
    r"(?:\b(?:e-?mailed|texted|messaged|phoned|called|rang|told"
    r"|tell|asked|met|thanks?|dear|hi|hello|hey|cc"
    r"|ping(?:ed)?|refund(?:ed)?|contacted|notify|notified|remind(?:ed)?"
    r"|invoiced|behalf of|ask(?:ed)? for|i'm|i am"
    r"|(?:sp(?:oke|eak)|talk|chat|check|confirm)\w* (?:to|with)"
    r"|(?:assign|belong|address|register|escalat)\w* to"
    r"|(?:plac|sign|rais|report|book|order|request|submitt|approv|collect"
    r"|review|left|paid|sent|fil|open|creat|direct|sung|handl|receiv)\w* (?:for )?by"
    r"|(?:parcel|package|order|refund|booking|reservation|appointment|prescription"
    r"|delivery|table|gift) (?:is )?(?:for|under)"
    r"|(?:message|email|complaint|call|text|note|voicemail|ticket) from"
    r"|(?:calls?|called|named?) (?:me|him|her)"
    r"|follow(?:ing|ed)?[ -]up (?:with|for)|said|(?<=\" )says|starring"
    r"|meet(?:ing)? with|heard from|married(?: to)?|(?:it'?s|is|be) under|apologi[sz]e to|reply to"
    r"|according to|per|this is|it's|(?:^|(?<=hey )|(?<=hi )|(?<=hello )|(?<=[,.:] ))its|ok|sorry|named),? "
    r"|(?:(?<![\w ])name|\bfrom|\bto|\bcc|[ _-]by)[\"'*]{0,2} ?[:=][ *\"']{0,4})$"
)
SPOKEN_TO = re.compile(
    r"\b(?:(?:spoken?|speak(?:ing)?|talked|chatted) (?:to|with)|married to|apologi[sz]e to) $"
)
PRONOUN_AFTER = re.compile(r"[^.!?\n]{0,30}\b(?:she|he)\b")
THING_CALLED = re.compile(
    r"\b(?:wi-?fi|network|ssid|hotspot|router|device|printer|server|app|file|folder|channel|project|room"
    r"|building|shop|store|cafe|pub|place|company|product|brand)(?:'s| is| was)? (?:called|named) $"
)
ACRONYMS = vocabulary("IBAN BIC SIM PUK PIN PAN IMEI ICCID OTP CVV CVC SSN NINO TIN EIN VIN MAC SEPA ABA ETA")
"""In capitals these are labels, though several are also somebody's name."""
HEADER_NAME = re.compile(
    r"X(?:-\w+){2,}|(?:\w+-)+(?:Id|ID|Token|Signature|Secret|Type|Version|Encoding|Authorization|Policy)"
    r"|(?:\w+-){2,}Key|(?:\w+-)*(?:Api|API|Auth|Idempotency)(?:-\w+)+"
)
PERSON_AFTER = re.compile(
    r",? (?:who|whose|said|says|told|wrote|asked|asks|wants|wanted"
    r"|thinks|complain\w+|reported|ordered|bought"
    r"|paid|phoned|called|rang|emailed|texted|replied|mentioned|requested"
    r"|booked|lives|lived|disputes|claims|left"
    r"|signed|rated|cancell?ed|never (?:got|received)|(?:in|from) (?:accounts|billing|dispatch|sales|finance"
    r"|hr|support)|would like|needs|aged|was (?:charged|refunded|born|billed|told)"
    r"|(?:has )?(?:lost|moved house)|(?:is|are|has been) (?:\w+ )?waiting"
    r"|works (?:at|for)|is from|died|and (?:his|her)"
    r"|(?:\w+ ){1,2}(?:his|her)(?:self)?)\b"
    r"|'s? (?:order|refund|account|card|parcel|booking|email|phone|mobile"
    r"|home|house|flat|complaint|passport|wife"
    r"|address|number|birthday|name|friend|family|brother|sister|partner|kids|request|message"
    r"|husband|son|daughter|mother|father|mum|dad|payment|claim|package|appointment|prescription|ticket)\b"
    r"|[ ,(<|\"\t-]{1,4}(?:[\w.+-]{1,40}@|\+\d|07\d{3}|dob\b|born\b|age \d)"
    r"|,? \(?(?:the|our|a) (?:customer|client|tenant|patient|buyer|guest|owner|manager)\b"
)
VENUE_BEFORE = re.compile(
    r"\b(?:at|in|inside|outside|near|opposite|visit|the|into|towards|past|the new|the latest"
    r"|via|(?<!waiting )on|(?:plaque|memorial|monument) (?:for"
    r"|to)|(?<![a-z]s )(?:go|walk|head|travel|drive) to"
    r"|(?:swing|stop|drop|pop|pass) (?:by|round)"
    r"|(?:branch|front|statue|portrait|photo|window|bust|mural|grave|copy|bottle|pair|pack|box) of"
    r"|saint|st\.?|next to"
    r"|(?:book|novel|album|painting|written) by|nearest|local|rue|calle|avenida|rua|piazza|plaza|casa|chez"
    r"|compare|buy|carry|carries|count|stocks?|sells?|price of|look for|(?:hours"
    r"|menu|facings|prices) (?:of|for)|\d+) $"
    r"|(?:shop|store|business|company|brand|product|venue|city|town|merchant"
    r"|branch|vendor|item)(?:[ _]?name)?(?:\W{1,5}| is (?:called )?)$"
)
VENUE_AFTER = re.compile(
    r"(?:'s)?(?:,? (?:on|at) \d*\s?(?:[A-Z]\w+ ){1,3}(?:St|R[od]|Lane|Ave|Sq|Way|Blvd|Parade)"
    r"| \(?\d[\d.]* ?(?:k?g|ml|cl|l|oz|lb|pack|pk|ct)\b"
    r"|(?: in [A-Z]\w+(?: [A-Z]\w+)?)? (?:still )?(?:shops?|stores?|branch"
    r"|outlet|restaurant|caf[eé]|salon|showroom|gallery|station|statue"
    r"|museum|boutique|windows|mural|plaque|exhibition|concert|poster|sells"
    r"|stocks|opens|closes|trades|serves|delivers|(?:has|does) a (?:shop|store|branch|menu|\w+ menu)\w*|tea"
    r"|facings|is (?:still )?(?:open|closed|shut|trading)|range|display|counter|brand|books?|novel)\b)"
)
ERRAND_BEFORE = re.compile(
    r"\b(?:photograph|check|find|locate|confirm|verify|try|whether|that|if|is|does|of) $"
)
WHEREABOUTS = re.compile(r"(?:,| at) (?:Unit )?\d+\w? [A-Z]| \(\d+\w? [A-Z]| (?:in|on|near) (?:the )?[A-Z]")
GOODS_AFTER = re.compile(
    r" (?:[a-z]+ )?(?:(?:mug|bag|shoe|boot|trainer|sneaker|jacket|coat|shirt|candle"
    r"|perfume|fragrance|lipstick"
    r"|handbag|frame|wine|beer|sauce|biscuit|cookie|chocolate|toy|pan|kettle|sofa|product|cookbook|item)s?"
    r"|jeans|dress(?:es)?|watch(?:es)?|(?:sun)?glasses|gin|whiske?y|vodka|coffee|oil"
    r"|crisps|shampoo|collection)\b"
)
LIST_OF_GOODS = re.compile(
    r"\b(?i:prices?|compare|carry|stocks?|sells?|buy|count|look for|facings)\b[^.?!\n]*"
    r" [A-Z][\w']+(?:,|,? and| with| or) $"
)
THING_BEFORE = re.compile(r"(?:\b(?:an?|has|have|or|of|some|any|whether|And)|[a-z] [A-Z]\w+ [A-Z]\w+) $")
TRAVEL_BEFORE = re.compile(r"\b(?:line|bus|train|tram|tube|flight|ferry|route|walk|drive)\b[\w ]{0,14} to $")
SUBJECT_OF = re.compile(
    r" (?:[a-z]{2,}ed|is|was|has|had|can|could|did|will|would|from|spent|took|gave|went)\b"
)
PART_OF_A_TRADE_NAME = re.compile(r"'s? (?!I\b)[A-Z][a-z]| & [A-Z]| and (?:Sons?|Daughters?|Co)\b")
