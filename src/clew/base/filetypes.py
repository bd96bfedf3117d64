"""What kind of file a path is, judged by its name alone."""

import re
from posixpath import basename

_LOCK_FILE = re.compile(
    r".+\.lock(?:b|file)?|.+[.-]lock\.(?:json|ya?ml|hcl)|npm-shrinkwrap\.json|go(?:\.work)?\.sum|Package\.resolved"
    r"|pylock(?:\..+)?\.toml"
)
_MANIFEST = re.compile(
    r"package\.json|pnpm-workspace\.yaml|deno\.jsonc?|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|environment\.ya?ml"
    r"|pixi\.toml|.*(?:requirements|constraints).*\.(?:txt|in)|go\.(?:mod|work)|Cargo\.toml|Gemfile|.+\.gemspec"
    r"|composer\.json|pom\.xml|.+\.gradle(?:\.kts)?|.+\.[cf]sproj|mix\.exs|pubspec\.yaml|Podfile|Package\.swift"
    r"|\.gitmodules"
)
_REQUIREMENTS_FOLDER = re.compile(r"(?:^|/)requirements/[^/]+\.(?:txt|in)$")
_CACHE = re.compile(
    r"(?:^|/)(?:__pycache__|\.\w+_cache|\.(?:cache|hypothesis|turbo|gradle)|[^/]+\.egg-info)/"
    r"|(?:\.pyc|\.tsbuildinfo|(?:^|/)\.(?:coverage|DS_Store|eslintcache))$"
)
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|\.?venv|site-packages|\.[tn]ox|\.pixi)(?:/|$)")


def is_lock_file(path: str) -> bool:
    """Whether a package manager writes this file, to pin versions and checksums."""
    return bool(_LOCK_FILE.fullmatch(basename(path)))


def names_dependencies(path: str) -> bool:
    """Whether this is a manifest or a lock file. After a change to one, dependencies need installing again."""
    return is_lock_file(path) or bool(_MANIFEST.fullmatch(basename(path)) or _REQUIREMENTS_FOLDER.search(path))


def is_gits_own(path: str) -> bool:
    """Whether this file tells git how to treat other files."""
    return basename(path) in (".gitignore", ".gitattributes", ".gitmodules")


def is_cache(path: str) -> bool:
    """Whether this is a tool's cache, or is inside one. A folder's path must end in a slash."""
    return bool(_CACHE.search(path))


def is_installed(path: str) -> bool:
    """Whether this is a folder of installed dependencies, or is inside one."""
    return bool(_INSTALLED.search(path))
