"""When a model may take over, and what the log then holds."""

import polars as pl
import pytest
from serve.helpers import assert_same, events_of

from fraudsieve import Detector, InputError, Service
from fraudsieve.store.events import Deployment


@pytest.fixture(scope="module")
def zipped(small):
    """A log with a column that the first model only stores, and the second makes an entity of."""
    log = small.with_columns(zip=pl.col("card_id").str.tail(2) + "Z")
    first = Detector(label_delay="2d").fit(log[:2500])
    second = Detector(label_delay="2d", entity="zip").fit(log[:2500])
    assert "zip" not in first.model_.schema.columns
    return log, first, second


def test_one_client_without_the_column_stops_a_swap(zipped, state):
    log, first, second = zipped
    with Service(first, state, history=log[:2500]) as service:
        service.score(log[2500].drop("zip").to_dicts())
        service.score(log[2501:2900].to_dicts())
        with pytest.raises(InputError, match="'zip', which 1 of the last 400 requests lacked"):
            service.swap(second)
        assert service.score(log[2900].drop("zip").to_dicts())


def test_a_column_that_the_look_back_lacks_can_be_given_with_a_history(zipped, state):
    log, first, second = zipped
    past = log[:2600].with_columns(pl.when(pl.row_index() < 2500).then("is_fraud"))
    with Service(first, state, history=log[:2500].drop("zip")) as service:
        service.score(log[2500:2550].drop("zip").to_dicts())
        service.score(log[2550:2600].to_dicts())
    with pytest.raises(InputError, match="'zip', which the state lacks up to"):
        Service(second, state)
    with Service(second, state, history=past) as service:
        new = log[2600:2700].drop("is_fraud")
        assert_same(service.score(new.to_dicts()), second.score(new, history=past, cold_start=True))


def test_each_change_of_model_is_one_event(zipped, state):
    log, first, second = zipped
    Service(first, state, history=log[:2500]).close()
    with Service(first, state) as service:
        names = [service.model]
        service.score(log[2500:2600].to_dicts())
        for model in (second, first):
            service.swap(model)
            names.append(service.model)
    assert [event.model for event in events_of(state) if isinstance(event, Deployment)] == names
