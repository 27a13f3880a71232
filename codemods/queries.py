"""The one door through which passes and fixes ask about code. `codemods.api` is its stable part.

docs/development.md says which query answers what. The meaning of PyTorch code is in `codemods.training`.
"""

from codemods.analysis.call_sites import all_call_sites, call_sites, callers_around, calls_leading_to
from codemods.analysis.guards import is_version_guarded, may_be_caught, tries_around
from codemods.analysis.local.computed_names import local_uses, may_spell
from codemods.analysis.local.conditions import (
    Condition,
    conditions_of,
    grouped,
    is_only_tested,
    is_pure,
    known_at,
    operand,
    operand_as_written,
)
from codemods.analysis.local.containers import (
    Entry,
    initial_writes,
    is_dict,
    item_writes_by,
    items_of,
    written_entries,
)
from codemods.analysis.local.definitions import (
    EACH,
    Path,
    additions,
    assigned_between,
    assigned_value,
    bound_at_exit,
    bound_on_every_path,
    may_be_module,
    reaching,
    selector_of,
    value_assigned_to,
)
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.placement import (
    in_opposite_branches,
    innermost_loop,
    is_in_constructor,
    is_within,
    statements_after,
    statements_before,
)
from codemods.analysis.local.scopes import (
    Scope,
    accepts,
    attributes_on_self,
    binders,
    class_of_method,
    class_of_self,
    comprehension_binder,
    default_of,
    imported_as,
    is_fragment,
    loads,
    outer_scopes,
    owner_of,
    parameters,
    scope_of,
)
from codemods.analysis.local.syntax import (
    Comprehension,
    Function,
    Loop,
    Sequence,
    additions_in,
    argument,
    arguments,
    assigned_in,
    attribute_on,
    block_of,
    cached,
    call_of,
    call_taking,
    calls_in,
    calls_named,
    common_block,
    contains,
    decorator_names,
    divisor_of,
    dotted,
    enclosing_loops,
    enclosing_statements,
    executed,
    fetches_by_string,
    flattened,
    has_unpacking,
    holds_comments,
    is_augmented,
    is_binary,
    is_in_annotation,
    is_load,
    is_main_guard,
    is_none,
    is_only_looked_at,
    is_true,
    is_type_test,
    last_name,
    leaves_block,
    position,
    read_in,
    receiver,
    receiver_of,
    returned_values,
    same_code,
    sole_target,
    statement_in,
    statement_of,
    variables_in,
    without_definitions,
)
from codemods.analysis.memory import remembered
from codemods.analysis.order import Test, Visit, nodes_after, runs_after
from codemods.analysis.program import Program
from codemods.analysis.project.classes import self_name
from codemods.analysis.project.importers import possible_importers
from codemods.analysis.project.modules import External, ProjectModule
from codemods.analysis.project.records import Link, Origin, Part
from codemods.analysis.project.references import (
    attributes_named,
    in_path_order,
    method_calls_named,
    nodes_in,
    reads_in,
    reads_named,
)
from codemods.analysis.stable import calls_of, keywords_named, method_calls, name_of, origins_of, uses_of
from codemods.analysis.unseen.callers import may_be_called_from_outside, starts_a_worker
from codemods.analysis.unseen.escapes import escapes_of, may_be_instance
from codemods.analysis.unseen.exposure import (
    may_access,
    require_no_escape,
    require_no_use_after_escape,
    unknown_calls_given,
    uses_after_escape,
)
from codemods.analysis.unseen.hooks import Hook, computes_a_result, hooks_leading_to, hooks_run_by
from codemods.analysis.unseen.lookups import is_searched_at_run_time
from codemods.analysis.unseen.stores import patches_of
from codemods.analysis.unseen.unknown_code import (
    is_catalogued,
    is_unresolved,
    may_hold_any_instance,
    methods_named,
    root_of,
    untraced_overrides,
)
from codemods.analysis.values.constants import constant_value, is_boolean, options_behind
from codemods.analysis.values.dicts import Options, entries_of, initial_entries, keywords_of, table_of
from codemods.analysis.values.factories import Product, products_of
from codemods.analysis.values.imported import Imported
from codemods.analysis.values.numbers import Amount
from codemods.analysis.values.options import is_dead, never_both_run
from codemods.analysis.values.origins import Values
from codemods.analysis.values.slices import backward_slice
from codemods.analysis.values.trails import Evaluator, Lead, Trails
from codemods.analysis.values.uses import Flow, attributes_on, flow_from
from codemods.analysis.values.writes import aliases_of, field_writes
from codemods.source.cells import cell_at
from codemods.source.configs import is_config
from codemods.source.file import SourceFile, ancestors, code_of, file_of, parent, spliced
from codemods.source.notebook import is_notebook
from codemods.source.phrases import GAP
from codemods.source.requirements import is_requirements
