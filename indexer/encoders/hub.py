"""Model downloads from the Hugging Face hub, which are the only network use that no user configures."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from kb.errors import CasebookError

# The hub's HTTP client overflows on a connection timeout of over 24 days, and some environments set one.
MAX_METADATA_TIMEOUT_SECONDS = 3600

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class HubModel:
    """The files of one commit of a model repository."""

    repository: str
    revision: str
    files: tuple[str, ...]


def configure_hub() -> None:
    """Turn off the telemetry of the hub's client, and limit its timeout to one that it can use."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # hf-xet reads the variable itself. Without the second, transformers asks the hub to convert old weights.
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", DISABLE_SAFETENSORS_CONVERSION="1")
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_METADATA_TIMEOUT_SECONDS)


def fetch_model(model: HubModel) -> Path:
    """Return the directory of `model` in the hub's cache, after downloading the files that it lacks."""
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's layout is documented. The download client takes longer to import than a model to load.
    directory = Path(
        HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}", "snapshots", model.revision
    )
    missing_files = [file_name for file_name in model.files if not (directory / file_name).is_file()]
    if missing_files:
        # A warning, so that it is shown by commands that configure no logging.
        logger.warning("Downloading the model %s from huggingface.co.", model.repository)
    for file_name in missing_files:
        _download_file(model, file_name)
    return directory


def _download_file(model: HubModel, file_name: str) -> None:
    configure_hub()
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # This fails at once on a machine without a connection, where the download retries for half a minute.
        url = hf_hub_url(model.repository, file_name, revision=model.revision)
        get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        hf_hub_download(model.repository, file_name, revision=model.revision)
    # The client passes on the errors of its HTTP and Xet libraries, which share no base class.
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise CasebookError(
            f"The model {model.repository} could not be downloaded from huggingface.co ({cause}). Check the "
            "connection and run the command again, or copy the Hugging Face cache of a connected machine."
        ) from error
