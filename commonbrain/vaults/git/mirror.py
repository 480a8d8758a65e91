"""A local copy of the end of a remote's branch, to build on."""

from contextlib import suppress
from pathlib import Path

from commonbrain.adapters.git import transport
from commonbrain.analysis.rules.remotes import Remote
from commonbrain.vaults.git.repository import GitFailed, Logged, Repository

_THEIRS = "refs/remotes/origin/tip"


class Mirror(Repository):
    def __init__(self, path: Path, remote: Remote) -> None:
        # With the settings of whoever runs the worker, which may name a proxy or certificates.
        super().__init__(path, env={})
        self._remote, self._ref = remote, f"refs/heads/{remote.branch}"
        # Whether it has more than the newest commit, and so perhaps text that was erased since.
        self.deepened = False

    def _talk(self, *arguments: str) -> str:
        env = transport.environment(self._remote.url, self._remote.token, {"credential.helper": ""})
        try:
            return self.run(*arguments, env=env).decode(errors="replace")
        except GitFailed as error:
            raise transport.refusal(error.said) from None

    def fetch(self) -> tuple[str | None, Logged | None]:
        """Fetches the branch. Gives its newest commit, and the newest one in it that a server made."""
        if not (self.path / "HEAD").exists():
            self.create()
        tip = self.remote_tip()
        if not tip:
            return None, None
        # This fails unless the mirror has that commit already.
        with suppress(GitFailed):
            ours = self.last_served(tip)
            if ours:
                return tip, ours
        if self.text("for-each-ref"):
            self._fetch()
        else:
            self._fetch("--depth=1")
        if not self.last_served(_THEIRS) and (self.path / "shallow").exists():
            self.deepened = True
            self._fetch("--unshallow")
        return self.tip(_THEIRS), self.last_served(_THEIRS)

    def remote_tip(self) -> str | None:
        """Asks the remote for its branch's commit. That needs no local copy."""
        for line in self._talk("ls-remote", self._remote.url, self._ref).splitlines():
            commit, ref = line.split("\t")
            if ref == self._ref:
                return commit
        return None

    def _fetch(self, *options: str) -> None:
        self._talk("fetch", "--quiet", "--no-tags", *options, self._remote.url, f"+{self._ref}:{_THEIRS}")

    def push(self, commit: str) -> None:
        """Pushes, never by force. If the branch has moved this fails, and the next round starts there."""
        self._talk("push", "--no-verify", "--no-signed", self._remote.url, f"{commit}:{self._ref}")
