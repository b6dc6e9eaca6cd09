"""Tables of English words. Abbreviations are in lower case, without their last full stop."""


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _pairs(listed: str) -> dict[str, str]:
    return dict(pair.strip().split(" ", 1) for pair in listed.split(","))


# These lead up to something, and so never end a sentence.
TITLES = _words("""
    mr mrs ms mx messrs mme mlle prof rev hon pres gov sen rep gen col maj capt lt sgt cpl pvt adm
    cmdr brig supt insp atty amb fr mt drs e.g i.e cf viz vs
""")
# Unless written so, as in "5 ms." and "a sales rep."
NOT_TITLES = _words("ms rep gen rev col gov hon MS MR MT LT")
# These may end a sentence. Letters with stops between them, such as U.K., need no listing.
ABBREVIATIONS = _words("""
    dr st jr sr esq inc ltd corp co bros dept univ assn govt intl mfg ave blvd rd hwy apt ste bldg
    ft etc al approx appt asst misc incl excl esp est orig resp ibid ph.d b.sc m.sc lb lbs oz hr hrs
    yr yrs sq pt tbsp tsp qty jan feb apr jun jul aug sep sept oct nov dec mon tue tues thu thur
    thurs fri ala ariz calif colo conn fla neb nev okla tenn wis wyo mich minn eds pp vol vols
""")
# These are also words, and are abbreviations only before a number.
BEFORE_NUMBERS = _words(
    "no nos fig figs art sec ch chap para eq ex ext tel ref op ca mar min max p"
)

EXPANSIONS = _pairs("""
    e.g. for example, i.e. that is, etc. et cetera, cf. compare, vs. versus, vs versus,
    approx. approximately, dept. department, govt. government, govt government, univ. university,
    inc. incorporated, ltd. limited, corp. corporation, bros. brothers, ave. avenue,
    blvd. boulevard, rd. road, mt. mount, mr. mister, dr. doctor, prof. professor, jr. junior,
    sr. senior, u.k. United Kingdom, u.s. United States, u.s.a. United States, u.n. United Nations,
    jan. January, feb. February, apr. April, jun. June, jul. July, aug. August, sep. September,
    sept. September, oct. October, nov. November, dec. December, w/ with, w/o without, b/c because,
    asap as soon as possible, btw by the way, fyi for your information, imo in my opinion,
    idk I do not know, pls please, plz please, thx thanks
""")

NEGATIONS = _words("""
    no not nor neither never none nobody nothing nowhere cannot without against n't nt hardly
    scarcely barely
""")
# Words of the closed classes only: no noun or full verb is ever noise in every subject.
STOP_WORDS = NEGATIONS | _words("""
    a an the this that these those each every either some any all both such other another own same
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves
    who whom whose which what when where why how whether there here
    am is are was were be been being have has had having do does did doing
    will would shall should can could may might must 's 'm 're 've 'll 'd
    and or but if because as although though while unless until since so than then yet however
    of at by for with about between among into onto through during before after above below to from
    up down in out on off over under upon within via per again once also just very too only more
    most much many quite rather thus therefore
""")
_RARELY_FIRST = _words("""
    may will and or of to into onto from with than up out has had is was were be been would could
""")
# With a capital, these show that a sentence has begun after an abbreviation.
STARTERS = (STOP_WORDS - _RARELY_FIRST) | _words("""
    please thanks thank let now today yesterday meanwhile still instead perhaps later many one yes
    mr mrs ms dr
""")

AUXILIARIES = _words("do does did is are was were have has had would could should")
# Two words written as one without an apostrophe, and what the halves stand for.
FUSED = {
    ("can", "not"): ("can", "not"),
    ("gon", "na"): ("going", "to"),
    ("wan", "na"): ("want", "to"),
    ("got", "ta"): ("got", "to"),
    ("out", "ta"): ("out", "of"),
    ("i", "m"): ("i", "am"),
    ("i", "ve"): ("i", "have"),
    ("you", "re"): ("you", "are"),
    ("they", "re"): ("they", "are"),
    ("that", "s"): ("that", "is"),
    ("what", "s"): ("what", "is"),
    ("ca", "nt"): ("can", "not"),
    ("wo", "nt"): ("will", "not"),
    ("ai", "nt"): ("is", "not"),
} | {(verb, "nt"): (verb, "not") for verb in sorted(AUXILIARIES)}
CLITICS = _pairs("n't not, 'm am, 're are, 've have, 'll will, 'd would, 's is")
BEFORE_NOT = _pairs("ca can, wo will, sha shall, ai is")
# After any other word, 's may be a possessive.
BEFORE_IS = _words("it he she that there here what who where when why how")

# A hyphen after one of these does not separate two words.
PREFIXES = _words("""
    e x anti bi co counter de ex inter intra macro micro mid mini mis multi neo non over pan post
    pre pro pseudo quasi re semi sub super trans tri ultra un vice
""")
# These are split from a number that they follow.
UNITS = _words("""
    am pm k m mm cm km kg mg g lb lbs oz ft mph ml gb mb kb hr hrs min mins yr yrs day days
    year years
""")

# Verb forms that a dictionary without parts of speech takes for another word.
IRREGULAR_VERBS = _pairs("""
    left leave, thought think, won win, broke break, found find, felt feel, fell fall, rose rise,
    shot shoot, spoke speak, stole steal, bit bite, lit light, bent bend, bound bind, wound wind,
    ground grind, born bear, bore bear, drunk drink, stuck stick, lost lose, hung hang, saw see,
    broken break, frozen freeze, spent spend, fed feed, led lead, met meet, writing write,
    's be
""")
IRREGULAR_PLURALS = _pairs("""
    men man, women woman, children child, feet foot, teeth tooth, mice mouse, geese goose, oxen ox,
    leaves leaf, lives life, halves half, shelves shelf, calves calf
""")
# Where simplemma gives a common word an archaic or a mistaken lemma.
MISTAKEN_LEMMAS = _pairs("""
    playe play, gan go, thinke think, growe grow, fixe fix, mixe mix, sweare swear, preferr prefer,
    crafte craft, determin determine, masse mass, wive wife, crosse cross, travell travel,
    unfolde unfold, proclaime proclaim, deposite deposit, guarde guard, exemplifie exemplify,
    thanke thank, smoothe smooth, longe long, dispell dispel, panick panic, asse ass, envie envy,
    winge wing, housewive housewife, labell label, assaile assail, frolick frolic, drenche drench,
    loave loaf, cancell cancel, develope develop, breede breed, modell model, mimick mimic,
    fantasie fantasy, mollifie mollify, evene even, gree greed, ree reed
""")
MISTAKEN_WORDS = _pairs("""
    singing sing, swinging swing, skies sky, morals moral, thieves thief, sales sale, poles pole,
    bigger big, hotter hot, worse bad, cling cling, bare bare, span span, slang slang, spade spade
""")
