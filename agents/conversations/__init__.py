"""
People talk to an agent, which decides what each message means, keeps memories and commitments, and replies.

To follow one message: `thread` stores and queues it, `tasks` hands it to a worker, `incoming` makes the decisions about
it, and `replying` has a text model answer. They save their progress through `work`. `access` says who may
read a conversation, and `speakers` whose word counts in it.
"""
