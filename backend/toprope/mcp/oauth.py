"""Logins to HTTP servers. The SDK runs OAuth and renews the tokens; they are kept in the system keyring, by URL."""

import asyncio
import hashlib
import shutil
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from mcp.client.oauth import (
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    StoredTokens,
    StoreKey,
    UserAuth,
    authorize_in_browser,
)

from toprope.config import keys
from toprope.config.folders import Folders
from toprope.config.settings import McpServer
from toprope.errors import TopropeError
from toprope.system.locks import FolderLock

_LOCK_SECONDS = 5


class Logout(Enum):
    NOT_LOGGED_IN = auto()
    REMOVED = auto()  # from the keyring; the server may still take the tokens
    REVOKED = auto()


def has_own_token(definition: McpServer) -> bool:
    return "authorization" in map(str.lower, definition.headers)


def stored_login(folders: Folders, definition: McpServer) -> UserAuth | None:
    """The keyring may ask to be unlocked, so it is left alone for a server that the user never logged in to."""
    url = definition.url or ""
    has_logged_in = Path(folders.state, *_folder_of(url)).is_dir()
    return _auth(folders, url) if has_logged_in and not has_own_token(definition) else None


async def log_in(folders: Folders, url: str) -> None:
    """Sends the user to the server's page in a browser, and waits for their answer."""
    try:
        await authorize_in_browser(_auth(folders, url))
    except PreRegistrationRequiredError as error:
        raise TopropeError(
            "The server lets in only programs that were registered with it beforehand. "
            "Make a token on its site, and put that in the server's `headers`."
        ) from error
    except OAuthError as error:
        if error.reason == "store_failed":
            raise TopropeError("The keyring did not take the login. Unlock it, and try again.") from error
        said = f" The server says: {error.description[:300]}" if error.description else ""
        what = "was refused" if error.reason == "access_denied" else f"failed: {str(error).rstrip('.')}"
        raise TopropeError(f"The login {what}. Nothing was stored.{said}") from error


async def log_out(folders: Folders, url: str) -> Logout:
    """The tokens leave the keyring first, so a server that is down cannot keep the user logged in."""
    auth = _auth(folders, url)
    try:
        had_tokens = await auth.get_tokens() is not None
        is_revoked = await auth.delete_tokens()
    except OAuthError as error:
        raise TopropeError("The keyring did not remove the login. Unlock it, and try again.") from error
    shutil.rmtree(Path(folders.state, *_folder_of(url)), ignore_errors=True)  # so that sessions leave the keyring alone
    if not had_tokens:
        return Logout.NOT_LOGGED_IN
    return Logout.REVOKED if is_revoked else Logout.REMOVED


def _auth(folders: Folders, url: str) -> UserAuth:
    """With no handler, it raises where a browser would be needed: a session never opens one."""
    return OAuthApp("Toprope", store=_KeyringStore(folders, url)).auth(url, user_id="local")


def _folder_of(url: str) -> tuple[str, ...]:
    return "mcp", "logins", hashlib.sha256(url.encode()).hexdigest()[:24]


class _KeyringStore(InMemoryOAuthStore):
    """Tokens go to the keyring. The SDK's other records matter only while one login is under way."""

    def __init__(self, folders: Folders, url: str) -> None:
        super().__init__()
        self._folders, self._folder = folders, _folder_of(url)
        self._entry = f"mcp:{self._folder[-1]}"  # a URL can hold a secret, and a keyring shows its entries' names

    async def get(self, key: StoreKey) -> str | None:
        return await asyncio.to_thread(self._read) if key.kind == "tokens" else await super().get(key)

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        if key.kind != "tokens":
            return await super().compare_and_set(key, expected, value, ttl)
        return await asyncio.to_thread(self._replace, expected, value)

    def _read(self) -> str | None:
        stored: str | None = keys.system_keyring().get_password(keys.SERVICE, self._entry)
        with suppress(ValueError):  # the SDK passes over a damaged entry, and the next login replaces it
            if stored and (tokens := StoredTokens.model_validate_json(stored).tokens):
                fetched = filter(None, (tokens.access_token, tokens.refresh_token))
                keys.from_keyring.extend(set(fetched).difference(keys.from_keyring))
        return stored

    def _replace(self, expected: str | None, value: str | None) -> bool:
        """Under a lock, since a refresh token may work only once, and other sessions hold the same one."""
        lock = FolderLock(self._folders.private(*self._folder), wait=_LOCK_SECONDS)
        try:
            if self._read() != expected:
                return False
            if value is None:
                keys.system_keyring().delete_password(keys.SERVICE, self._entry)
            else:
                keys.system_keyring().set_password(keys.SERVICE, self._entry, value)
            self._read()  # so that the new tokens are masked before they are used
            return True
        finally:
            lock.release()
