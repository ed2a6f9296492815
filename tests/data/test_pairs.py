import numpy as np
import pandas as pd
import pytest

from pgnet import InputError
from pgnet.data.pairs import read_pairs
from pgnet.gp.model.knowledge import Knowledge

NODES = ("TP53", "Mdm2", "NA", "02", "=x")


def from_text(tmp_path, text):
    (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
    return read_pairs(tmp_path / "pairs.csv", NODES)


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nTP53,Mdm2\nNA,02\nTP53,EGFR\nTP53,TP53\n",
        "\ufeffMy pathway;\n\n Target ; Source\nMDM2 ;tp53\n;\n02;NA\nEGFR;TP53\n",
        "TP53\tpp\tMdm2\nNA\tpd\t02\nTP53\tpp\tEGFR\n",
        "TP53 Mdm2\nNA 02\nTP53 EGFR\n",
        ",one,other,score\n1,TP53,Mdm2,900\n2,NA,02,400\n3,TP53,EGFR,1\n",
        "source\ttarget\tsource_genesymbol\ttarget_genesymbol\n"
        "P1\tP2\tTP53\tMDM2\nP3\tP4\tNA\t02\nP1\tP5\tTP53\tEGFR\n",
    ],
)
def test_files_as_they_are_saved(tmp_path, text):
    pairs = from_text(tmp_path, text)
    assert pairs.ends.tolist() == [[0, 1], [2, 3]]
    assert pairs.unmatched == ("EGFR",)
    assert np.isnan(pairs.probability).all()


@pytest.mark.parametrize(
    "text",
    [
        "source,target,probability\nTP53,Mdm2,0.8\nNA,02,1\n'=x,NA,0\n02,Mdm2,\n",
        "from;to;Prob\nTP53;Mdm2;0,8\nNA;02;Required\n=x;NA;forbidden\n02;Mdm2;NA\n",
        "a,b,status,belief\nTP53,Mdm2,believed,80%\nNA,02,required,\n=x,NA,forbidden,\n02,Mdm2,,\n",
    ],
)
def test_probabilities(tmp_path, text):
    np.testing.assert_equal(from_text(tmp_path, text).probability, [0.8, 1, 0, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,probability\nTP53,Mdm2,80\n", "'80' in row 2, which is not between"),
        ("source,target,probability\nTP53,Mdm2,high\n", "'high' in row 2"),
        ("source,target\nTP53,Mdm2\nNA,\n", "no name in row 3"),
        ("TP53,Mdm2,0.9\nNA,02,0\n", "may hold probabilities"),
        ("TP53\nMdm2\n", "two columns"),
        ("", "empty"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, text)


def test_case_counts_where_it_tells_nodes_apart():
    pairs = read_pairs([("ab", "AB"), ("Ab", "c")], ("AB", "ab", "c"))
    assert (pairs.ends.tolist(), pairs.unmatched) == ([[1, 0]], ("Ab",))


def test_knowledge():
    prior = [("a", "b", 0.2), ("b", "a", 0.7), ("a", "c"), ("b", "c", 0.9)]
    for directed, row in ((False, [np.nan, 0.7, 0.5]), (True, [np.nan, 0.2, 0.5])):
        known = Knowledge(tuple("abc"), directed, prior, None, [("b", "c")])
        np.testing.assert_equal(known.belief[0], row)
        assert known.belief[1, 2] == 0
    earlier = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "selected": [False, True]})
    assert np.argwhere(known.graph(earlier)).tolist() == [[1, 2]]
    with pytest.raises(InputError, match="both required and forbidden"):
        Knowledge(tuple("abc"), False, {("a", "b"): 1, ("b", "a"): 0}, None, None)
