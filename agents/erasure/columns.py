"""
Accounts for every column that can hold text and that no place searches. A test fails on any that is left out.

A column with a fixed set of choices needs no entry.
"""

from django.contrib.auth.models import User
from django.db.models import Q

from agents.conversations.models import Message
from agents.erasure.places.base import Source
from agents.models import Agent, Event, Identity
from agents.named.models import NamedDecision
from agents.thinkers.models import KnownThinker
from decisions.models import Call

# These can name a person, and are not erased. They are searched all the same, so that the administrator is told.
OUT_OF_REACH = {
    "Accounts": Source(User, ("username", "first_name", "last_name", "email")),
    "Accounts, in the id that their identity provider gave them": Source(Identity, ("subject",)),
    "Messages that name the account that sent them": Source(Message, ("username",), only=~Q(username="")),
    "Events": Source(Event, ("username", "detail")),
    "Names of agents": Source(Agent, ("slug", "name")),
    "Names of decisions": Source(NamedDecision, ("name",)),
    "Thinkers, as their code words them": Source(KnownThinker, ("slug", "name", "objective", "conditions", "shape")),
    "Calls, in their purpose or in what a provider named": Source(
        Call, ("purpose", "provider", "payer", "requested_model", "served_model", "request_id"), at_once=2000
    ),
}

# These cannot be searched as they stand. Each erasure clears them, in `agents.erasure.caches`, or they go with it.
CLEARED = """
    agents.Submission: reply
    sessions.Session: session_data
    erasure.Erasure: sealed_text
    erasure.Match: sealed_excerpts
"""

# These hold only the name of an account, which stays for as long as the account does.
ACCOUNT_NAMES = """
    audit.Label: author
    audit.Replay: started_by
    erasure.Erasure: started_by
    finders.AudienceLink: created_by
    finders.Check: marked_by noted_by
    finders.Correction: corrected_by
    finders.SavedFile: changed_by
    lessons.Teaching: started_by
    monitoring.Alert: acknowledged_by
    named.Example: updated_by
    named.Measurement: started_by
    named.ReportedOutcome: author
    named.Version: created_by
    thinkers.RunArtifact: marked_by
"""

# These hold nobody's text: only our own words, ids, numbers, digests, settings, and names that code or a provider gave.
NOT_PRIVATE = """
    admin.LogEntry: object_id object_repr change_message
    agents.Agent: provider_url sealed_provider_key primary_model fast_model heartbeat_model
    agents.Event: action
    agents.Identity: issuer
    agents.Invitation: digest
    agents.Submission: key contents
    agents.Token: digest
    audit.Copy: cause_kind request_sha256
    audit.Label: case subject wording option
    audit.Replay: purpose source provider model destination
    audit.ReplayItem: answers calls served_model
    auth.Group: name
    auth.Permission: name codename
    auth.User: password
    axes.AccessLog: session_hash
    contenttypes.ContentType: app_label model
    conversations.Commitment: reaction
    conversations.Memory: reason
    conversations.Message: model run_status
    conversations.TextUsage: model
    decisions.BuiltinServer: url model reader screen detail
    decisions.Call: cause_kind wire error answers lessons request_sha256 response_sha256
    decisions.CallBody: salt
    decisions.CallTotal: purpose requested_model served_model
    decisions.DecisionSettings: typesafe_model sealed_typesafe_key openrouter_model sealed_openrouter_key
    decisions.DecisionSettings: self_hosted_url self_hosted_model sealed_self_hosted_key source_settings text_model
    decisions.DecisionSettings: thresholds lessons
    decisions.StoredLesson: digest
    decisions.Unsealed: kind proof
    decisions.Verdict: question choice followed
    erasure.Erasure: error position out_of_reach counts
    erasure.Match: place key within
    finders.AudienceLink: digest options
    finders.Blob: sha256
    finders.KeptAnswer: name digest name_in_call
    finders.Run: kind_name thinker lesson curve served_model
    finders.RunFile: kind
    finders.RunStatement: conditions
    lessons.TaughtQuestion: fingerprint digest calls
    lessons.Teaching: key stage replaced
    monitoring.Alert: key figures
    monitoring.Delivery: about facts error
    monitoring.ExpectedModel: requested served
    monitoring.Webhook: sealed_url sealed_secret
    named.Example: digest
    named.Measurement: provider model destination
    named.ReportedOutcome: question option
    procrastinate.ProcrastinateJob: queue_name task_name lock queueing_lock
    procrastinate.ProcrastinatePeriodicDefer: task_name periodic_id
    sealing.Entry: kind
    sealing.Obstacle: machine reason
    sealing.Seal: digests handover key names previous previous_key_seal secret signature time
    sealing.Verification: problems
    sessions.Session: session_key
    thinkers.RunArtifact: conditions name noun parent tool
"""
