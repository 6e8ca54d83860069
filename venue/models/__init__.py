"""The methods, as scikit-learn estimators. They know arrays and a taxonomy, never files."""

from venue.models.deep import Deep
from venue.models.ga_plrm import GaPlrm
from venue.models.logistic import Logistic
from venue.models.mvda import MvdaRmtl
from venue.models.regmvmt import RegMvmt, RegMvmtPlus
from venue.models.rmtl import Rmtl
from venue.models.srmtl import Srmtl
from venue.models.svm_fusion import SvmFusion
from venue.models.trumann import Trumann, TrumannUniform
from venue.models.yardsticks import Majority, Ridge

METHODS = {
    "deep": Deep,
    "trumann": Trumann,
    "trumann-uniform": TrumannUniform,
    "srmtl": Srmtl,
    "rmtl": Rmtl,
    "regmvmt": RegMvmt,
    "regmvmt-plus": RegMvmtPlus,
    "mvda-rmtl": MvdaRmtl,
    "svm-fusion": SvmFusion,
    "ga-plrm": GaPlrm,
    "majority": Majority,
    "ridge": Ridge,
    "logistic": Logistic,
}
