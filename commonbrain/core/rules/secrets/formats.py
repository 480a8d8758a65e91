"""Finds keys that their issuer marks with a prefix or a frame. They need no name beside them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from commonbrain.core.rules.secrets.finding import Finding
from commonbrain.core.rules.secrets.values import is_filled_in, is_random


class _Format(NamedTuple):
    kind: str
    pattern: re.Pattern[str]
    is_real: Callable[[str], bool]
    # How many characters of the key come before the literal that the pattern opens with.
    lead: int


def _format(kind: str, pattern: str, is_real: Callable[[str], bool] = is_filled_in, lead: int = 0) -> _Format:
    return _Format(kind, re.compile(pattern, re.ASCII), is_real, lead)


def _holds_key_material(block: str) -> bool:
    return bool(re.search(r"[A-Za-z0-9+/]{32}", block))


def _word(prefix: str) -> str:
    """Gives a pattern for a prefix at the start of a word, or after an escaped line break.

    It is for prefixes that also end ordinary words, as `sk-` ends `task-`.
    """
    return rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix}))"


_PEM = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_FORMATS = (
    # A key that was cut short has no END line, and goes as far as its lines of base64 do.
    _format(
        "a private key",
        rf"-----BEGIN {_PEM}(?:(?:[^-]|-(?!----)){{0,20000}}-----END {_PEM}"
        r"|(?:(?:[\s>]|\\[nr]){1,40}[A-Za-z0-9+/=]{16,}){1,400})",
        _holds_key_material,
    ),
    _format("a Commonbrain agent key", _word("sb_") + r"(?:[a-zA-Z0-9.-]{1,64}_){3,12}[A-Za-z0-9]{20,}"),
    _format("a Commonbrain personal key", _word("bp_") + r"(?:[a-zA-Z0-9.-]{1,64}_){2,12}[A-Za-z0-9]{20,}"),
    _format("a Commonbrain owner key", _word("bm_") + r"[\w-]{48,}", is_random),
    _format("a webhook signing secret", r"whsec_[\w+/=-]{20,}", is_random),
    _format("an Anthropic API key", r"sk-ant-(?:api|admin|oat|ort|sid)\d\d-[\w-]{20,}"),
    _format("an Anthropic API key", _word("sk-ant-") + r"[\w-]{20,}", is_random),
    _format("an OpenRouter API key", r"sk-or-v1-[a-f0-9]{32,}"),
    _format("an OpenAI API key", _word("sk-") + r"[\w-]{20,}", is_random),
    _format("an AWS access key", r"A(?<![A-Z0-9]A)(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _format("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}"),
    _format("a GitHub token", r"github_pat_\w{22,}", is_random),
    _format(
        "a GitLab token", r"gl(?:pat|ptt|dt|rt|cbt|oas|soat|agent|ft|ffct|imt)-[\w-]{20,}(?:\.\w\w\.\w{9})?", is_random
    ),
    _format("a Slack token", r"x(?:ox[abcdeoprs]|app)-\d[A-Za-z0-9-]{16,}"),
    _format("a Slack webhook URL", r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{24,}"),
    _format("a Discord webhook URL", r"discord(?:app)?\.com/api/webhooks/\d{10,24}/[\w-]{30,}"),
    _format("a Google API key", r"AIza[\w-]{35,}"),
    _format("a Google OAuth secret", r"GOCSPX-[\w-]{20,}"),
    _format("a Google OAuth token", r"ya29\.[\w.-]{30,}[\w-]"),
    _format("a Stripe key", _word("sk_") + r"(?:live|test|prod)_[A-Za-z0-9]{16,}"),
    _format("a Stripe key", _word("rk_") + r"(?:live|test|prod)_[A-Za-z0-9]{16,}"),
    _format("a Hugging Face token", _word("hf_") + r"[A-Za-z0-9]{30,}"),
    _format("an npm token", r"npm_[A-Za-z0-9]{36,}"),
    _format("a PyPI token", r"pypi-AgE[\w-]{40,}"),
    _format("a SendGrid API key", r"SG\.[\w-]{20,24}\.[\w-]{40,}"),
    _format("a Groq API key", r"gsk_[A-Za-z0-9]{40,}"),
    _format("an xAI API key", r"xai-[A-Za-z0-9]{40,}"),
    _format("a DigitalOcean token", r"do[opr]_v1_[a-f0-9]{64}"),
    _format("a Docker Hub token", r"dckr_(?:pat|oat)_[\w-]{24,}"),
    _format("a Shopify token", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"),
    _format("a Linear API key", r"lin_api_[A-Za-z0-9]{36,}"),
    _format("a Notion token", r"ntn_[A-Za-z0-9]{40,}"),
    _format("an Atlassian token", r"ATATT3[\w=-]{40,}"),
    _format("a Vault token", r"hv[sb]\.[\w-]{24,}", is_random),
    _format("an age secret key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    _format("a 1Password service token", r"ops_eyJ[\w+/=-]{100,}"),
    _format("a 1Password secret key", r"A3-[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}", is_random),
    _format("an Airtable token", _word("pat") + r"[A-Za-z0-9]{14}\.[a-f0-9]{64}"),
    _format("an Artifactory key", _word("AKCp") + r"[A-Za-z0-9]{69}\b"),
    _format("a Bedrock API key", _word("ABSK") + r"[A-Za-z0-9+/]{109,}={0,2}"),
    _format("a Brevo API key", r"xkeysib-[a-f0-9]{64}-\w{16}"),
    _format("a Databricks token", _word("dapi") + r"[a-f0-9]{32}(?:-\d)?"),
    _format("a Doppler token", r"dp\.(?:pt|ct|sa|st(?:\.[\w-]{1,35})?)\.[A-Za-z0-9]{40,}"),
    _format("a Dynatrace token", r"dt0c01\.\w{24}\.\w{64}"),
    _format("a Fly.io token", _word("fm2_") + r"[A-Za-z0-9+/]{100,}={0,2}"),
    _format("a Grafana token", r"gl(?:sa_[A-Za-z0-9]{32}_[a-fA-F0-9]{8}|c_eyJ[A-Za-z0-9+/]{29,}={0,2})"),
    _format("a Heroku API key", r"HRKU-[\w-]{36,}"),
    _format("a Microsoft Entra secret", r"Q~(?<=[\w~.]{3}\dQ~)[\w~.-]{31,34}(?![\w~-])", is_random, lead=4),
    _format("a Microsoft Teams webhook URL", r"webhook\.office\.com/webhookb2/[\w@/-]{100,}"),
    _format("an OpenShift token", r"sha256~[\w-]{43}", is_random),
    _format("a Perplexity API key", r"pplx-[A-Za-z0-9]{48}"),
    _format("a PlanetScale credential", r"pscale_(?:tkn|pw|oauth)_[\w=-]{32,}", is_random),
    _format("a Postman API key", r"PMAK-[a-f0-9]{24}-[a-f0-9]{34}"),
    _format("a Pulumi token", _word("pul-") + r"[a-f0-9]{40}"),
    _format("a RubyGems API key", r"rubygems_[a-f0-9]{48}"),
    _format("a Sentry token", r"sntry(?:u_[a-f0-9]{64}|s_eyJ[\w+/=]{60,})"),
    _format("a Square token", r"sq0(?:atp|csp)-[\w-]{22,}"),
    _format("a Telegram bot token", r":AA(?<=\d{8}:AA)[\w-]{33}(?![\w-])", is_random, lead=10),
    _format("a Terraform Cloud token", r"\.atlasv1\.(?<=\w{14}\.atlasv1\.)[\w=-]{60,}", lead=14),
)


def findings(text: str) -> Iterator[Finding]:
    """Yields the keys that have a known issuer's format."""
    for kind, pattern, is_real, lead in _FORMATS:
        # Most texts are short and hold none, which `search` tells in a third of the time.
        if not pattern.search(text):
            continue
        for match in pattern.finditer(text):
            if is_real(match[0]):
                yield Finding(max(match.start() - lead, 0), match.end(), kind, certain=True)
