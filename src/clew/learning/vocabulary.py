"""Lists of English words, for comparing the lessons that agents report. In other languages, only rarity counts."""

_FILLER = """actually again against already always another anything aren because between both cannot careful couldn didn
doesn don during each either else etc even ever every everything everywhere here however instead isn itself just may
more most much must neither never no nor not note nothing now off often once one only onto other otherwise out over own
per please quite rather really remember same several shouldn simply since something still such sure though through thus
too turns under unless until up upon very via wasn whenever whether while within without won yet"""
FILLER = frozenset(_FILLER.split())
"""Words that say nothing about a lesson's subject. They are ignored."""

_COMMON = """add allow app avoid bad break bug call case cause change check code come command correct create data
default different error expect fail file find first fix function get give go good handle happen issue keep last
later let like line look make mean method missing module name need new old pass problem project put read
result return right run see set show start take test thing time try update use value want way work write wrong"""
COMMON = frozenset(_COMMON.split())
"""Words that could appear in any lesson. They get less weight."""

_SYNONYMS = """drop discard omit exclude lose lost vanish disappear|remove delete erase purge|need require|before prior
|change edit modify alter touch|create generate regenerate|build rebuild built rebuilt|run ran execute invoke rerun
|fail failure crash|break broke broken|error exception|raise throw thrown|directory folder dir|database db
|config configuration configure|environment env|variable var|argument arg parameter param|repository repo
|dependency dep|documentation doc|authentication auth authenticate|duplicate twice dedupe deduplicate double
|big large huge|fast quick|slow slowly|limit cap maximum max|stale outdated|flaky intermittent|empty blank
|minute min|second sec|millisecond ms|write wrote written|keep kept|take took taken|make made|find found|send sent
|hold held|get got|hide hid hidden|index indices|ignore skip|start launch boot|stop terminate kill|clear flush
|retry retries|copy clone|hang hung stall freeze|concurrent parallel simultaneous|enable activate"""
SYNONYMS = [group.split() for group in _SYNONYMS.split("|")]
"""Groups of words that mean the same, with the usual one first."""
