"""Messages for the user, on standard error."""

import logging

log = logging.getLogger("lowlight")


def show_messages(level: int = logging.INFO) -> None:
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(level)
    for name in ("lightning.pytorch", "lightning.fabric"):  # they announce the hardware again for each stage
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("torch.multiprocessing.spawn").setLevel(logging.ERROR)
