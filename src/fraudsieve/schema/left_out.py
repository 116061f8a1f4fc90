"""Why a column is not fed to the model as it stands."""

from enum import Enum


class LeftOut(Enum):
    """A reason for leaving a column out. Its value is what a saved model holds."""

    IGNORED = "ignored"
    IDENTIFIER = "identifier"
    COORDINATE = "coordinate"
    PROTECTED_TRAIT = "protected_trait"
    SECRET = "secret"
    NAME_OR_ADDRESS = "name_or_address"
    ROW_INDEX = "row_index"
    UNIQUE = "unique"
    CONSTANT = "constant"
    ABSOLUTE_TIME = "absolute_time"
    DATE_WITHOUT_TIME = "date_without_time"
    LATER_DATE = "later_date"
    AFTERWARDS = "afterwards"
    RUNNING_TOTAL = "running_total"
    PAYMENT_TIME = "payment_time"
    LABEL_COPY = "label_copy"
    LABEL_SOURCE = "label_source"
    FILLED_FOR_FRAUDS = "filled_for_frauds"
    BLANK_FOR_FRAUDS = "blank_for_frauds"
    LISTS = "lists"
    SERVICE_OUTPUT = "service_output"
    NOT_IN_EXPORT = "not_in_export"

    @property
    def description(self) -> str:
        """The reason in words, to follow "the column is"."""
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    LeftOut.IGNORED: "ignored on request",
    LeftOut.IDENTIFIER: "an identifier: its history can count, its value would be memorised",
    LeftOut.COORDINATE: "a coordinate: distances count, the place would be memorised",
    LeftOut.PROTECTED_TRAIT: "sex or another protected trait",
    LeftOut.SECRET: "a secret",
    LeftOut.NAME_OR_ADDRESS: "a name or street address",
    LeftOut.ROW_INDEX: "a row index",
    LeftOut.UNIQUE: "different in every row, like an id",
    LeftOut.CONSTANT: "the same in every row",
    LeftOut.ABSOLUTE_TIME: "absolute time, which does not come again",
    LeftOut.DATE_WITHOUT_TIME: "a date, with no payment time to measure its age from",
    LeftOut.LATER_DATE: "a date after the payment, so not known when it is decided",
    LeftOut.AFTERWARDS: "written after the payment is decided",
    LeftOut.RUNNING_TOTAL: "as of its table's export, so it tells of later payments",
    LeftOut.PAYMENT_TIME: "the payment's own time, not its label's",
    LeftOut.LABEL_COPY: "a copy of the label",
    LeftOut.LABEL_SOURCE: "where the label came from",
    LeftOut.FILLED_FOR_FRAUDS: "filled in only for frauds",
    LeftOut.BLANK_FOR_FRAUDS: "blank only for frauds",
    LeftOut.LISTS: "made of lists, which are not read",
    LeftOut.SERVICE_OUTPUT: "a detector's own output",
    LeftOut.NOT_IN_EXPORT: "not in both the log and the service's export",
}
