"""Changes that may be cut short at any point: by Ctrl-C, or by a fork that leaves their thread behind."""

from collections.abc import Callable

Step = Callable[[], object]


class Journal:
    """Holds, for each change under way, a step that makes the data whole again. A step must be safe to repeat."""

    def __init__(self) -> None:
        self._repairs: list[Step] = []
        self.is_attended = False  # whether a caller further up the stack is still making these changes

    def run(self, change: Step, repair: Step | None = None) -> None:
        """Without a `repair`, a change that was cut short is run again."""
        self.is_attended = True
        self._repairs.append(repair or change)
        change()
        self._repairs.pop()

    @property
    def is_mid_change(self) -> bool:
        return self.is_attended and bool(self._repairs)

    def repair(self) -> None:
        try:
            while self._repairs:
                self._repairs[-1]()
                self._repairs.pop()
        finally:
            self.is_attended = False
