from . import datasets as datasets
from .data.community import Community as Community
from .data.reading import read_community as read_community

__version__: str
from .model.factory import build_model as build_model
from .posterior.imputation import impute as impute
from .posterior.prediction import predict as predict
from .posterior.stacking import half_weights as half_weights
from .sampling.diagnostics import ConvergenceWarning as ConvergenceWarning
from .sampling.diagnostics import convergence as convergence
from .sampling.fitting import fit as fit
from .sampling.result import attach as attach
from .posterior.simulation import simulate as simulate
from .sampling.prior_draws import sample_prior as sample_prior
from .posterior.cross_validation import cross_validate as cross_validate
from .posterior.leave_one_out import loo as loo
from .posterior.sensitivity import log_densities as log_densities
