"""What is known in advance about the English in which programmers write lessons. Other languages get by on rarity."""

_EMPTY = """actually again against already always another anything aren because between both cannot careful couldn didn
doesn don during each either else etc even ever every everything everywhere here however instead isn itself just may
more most much must neither never no nor not note nothing now off often once one only onto other otherwise out over own
per please quite rather really remember same several shouldn simply since something still such sure though through thus
too turns under unless until up upon very via wasn whenever whether while within without won yet"""
EMPTY = frozenset(_EMPTY.split())
"""Words that carry nothing of a lesson's subject."""

_COMMON = """add allow app avoid bad break bug call case cause change check code come command correct create data
default different error expect fail file find first fix function get give go good handle happen issue keep last
later let like line look make mean method missing module name need new old pass problem project put read
result return right run see set show start take test thing time try update use value want way work write wrong"""
COMMON = frozenset(_COMMON.split())
"""Words that any lesson may hold. They count for less."""

_SAME_AS = """drop discard omit exclude lose lost vanish disappear|remove delete erase purge|need require|before prior
|change edit modify alter touch|create generate regenerate|build rebuild built rebuilt|run ran execute invoke rerun
|fail failure crash|break broke broken|error exception|raise throw thrown|directory folder dir|database db
|config configuration configure|environment env|variable var|argument arg parameter param|repository repo
|dependency dep|documentation doc|authentication auth authenticate|duplicate twice dedupe deduplicate double
|big large huge|fast quick|slow slowly|limit cap maximum max|stale outdated|flaky intermittent|empty blank
|minute min|second sec|millisecond ms|write wrote written|keep kept|take took taken|make made|find found|send sent
|hold held|get got|hide hid hidden|index indices|ignore skip|start launch boot|stop terminate kill|clear flush
|retry retries|copy clone|hang hung stall freeze|concurrent parallel simultaneous|enable activate"""
SAME_AS = [group.split() for group in _SAME_AS.split("|")]
"""Words that stand in for each other, the usual one first."""
