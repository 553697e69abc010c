"""Finding the forward call behind a NaN or an error in backward."""

from contextlib import ContextDecorator

from atenshim._python.backward import is_anomaly_check_nan_enabled, is_anomaly_enabled, set_anomaly_enabled


class set_detect_anomaly:
    """Takes effect at once; as a context manager, it restores the earlier setting on leaving."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = is_anomaly_enabled(), is_anomaly_check_nan_enabled()
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_exception: object) -> None:
        set_anomaly_enabled(*self._before)


class detect_anomaly(ContextDecorator):
    """Within it, a NaN gradient raises, and any error in backward warns with the traceback of its forward call."""

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        self._entered: list[set_detect_anomaly] = []

    def __enter__(self) -> None:
        self._entered.append(set_detect_anomaly(True, self.check_nan))

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().__exit__(*exception)
