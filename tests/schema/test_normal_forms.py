import pytest
from hypothesis import given
from hypothesis import strategies as st

from fraudsieve.schema.normal_forms import NORMAL_FORMS

PIECES = [*"aB1 0.:+@-ßé", "Street", "str", "strasse", "gmail.com", "::ffff:", "1.2.3.4"]


@pytest.mark.parametrize(
    ("form", "one", "same", "other"),
    [
        ("email", "Ann.Lee+x@gmail.com", "annlee@googlemail.com", "annlee@example.org"),
        ("email", "ann.lee@example.org", "ANN.LEE+1@example.org", "annlee@example.org"),
        ("ip_address", "192.0.2.1", "192.000.002.001", "192.0.2.10"),
        ("ip_address", "2001:db8::1", "2001:0DB8:0:0:0:0:0:1", "2001:db8::2"),
        ("phone", "+33 6 12 34 56 78", "06.12.34.56.78", "06.12.34.56.79"),
        ("street_address", "12 High St.", "12 high  street", "21 High St."),
        ("street_address", "Müller Straße 5a", "mullerstr. 5 A", "Müller Straße 5b"),
        ("digest", "from ann@example.org", "from bob@example.org", "to ann@example.org"),
    ],
)
def test_spellings_of_one_value_agree(form, one, same, other):
    normal = NORMAL_FORMS[form]
    assert normal(one) == normal(same) != normal(other)


@pytest.mark.parametrize("form", NORMAL_FORMS)
@given(pieces=st.lists(st.sampled_from(PIECES), min_size=1, max_size=5))
def test_a_normal_form_stays_as_it_is(form, pieces):
    normal = NORMAL_FORMS[form]("".join(pieces))
    assert NORMAL_FORMS[form](normal) == normal
