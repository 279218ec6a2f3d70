"""OpenHands' default agent, without its browser. The arguments are the model's address and the task."""

import sys

from openhands.sdk import LLM, Conversation
from openhands.tools.preset.default import get_default_agent

url, task = sys.argv[1:]
model = LLM(model="openai/scripted", base_url=url, api_key="made-up", api_mode="chat")
conversation = Conversation(get_default_agent(model, cli_mode=True), workspace=".", visualizer=None)
conversation.send_message(task)
conversation.run()
