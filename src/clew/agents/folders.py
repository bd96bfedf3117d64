"""The folders outside a work tree that ordinary work in it needs: build caches, and the source of dependencies."""

import os
import sys
from pathlib import Path

DEPENDENCIES = (
    "site-packages",
    "dist-packages",
    "lib/python3*",
    "node_modules",
    "pkg/mod",
    "go/src",
    ".cargo/registry",
    ".cargo/git",
    ".rustup/toolchains",
    ".m2/repository",
    ".gradle/caches",
    ".nuget/packages",
    ".pub-cache",
    "gems",
    "usr/include",
)
"""The ends of their paths, as wildcards, since environments and toolchains can be anywhere."""

# A variable that moves the cache, and its usual place. `~` is the home folder, and `@` the system's folder for caches.
_CACHES = (
    ("GOCACHE", "@/go-build"),
    ("GOMODCACHE", "~/go/pkg/mod"),
    ("GOLANGCI_LINT_CACHE", "@/golangci-lint"),
    ("UV_CACHE_DIR", "@/uv"),
    ("UV_CACHE_DIR", "~/.cache/uv"),
    ("PIP_CACHE_DIR", "@/pip"),
    ("npm_config_cache", "~/.npm"),
    ("YARN_CACHE_FOLDER", "@/yarn"),
    ("DENO_DIR", "@/deno"),
    ("BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"),
    ("CARGO_TARGET_DIR", ""),
    ("", "~/.cargo/registry"),
    ("CCACHE_DIR", "@/ccache"),
    ("SCCACHE_DIR", "@/sccache"),
    ("ZIG_GLOBAL_CACHE_DIR", "~/.cache/zig"),
    ("", "~/.m2/repository"),
    ("", "~/.gradle/caches"),
    ("NUGET_PACKAGES", "~/.nuget/packages"),
)


def build_caches() -> list[Path]:
    """Those that exist on this machine. None holds a login, a tool's settings, or the programs on PATH."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    named = (os.environ.get(variable) or place.replace("@", usual) for variable, place in _CACHES)
    paths = (Path(os.path.expanduser(name)) for name in named)
    # A variable that names the home folder, or one around it, would open far more than a cache.
    fit = (
        path for path in paths if path.is_absolute() and os.path.isdir(path) and not Path.home().is_relative_to(path)
    )
    return list(dict.fromkeys(fit))
