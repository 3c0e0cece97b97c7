"""Drives `proofmend mcp` with the official client library."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=["mcp", "--root", "root"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:

        async def call(tool, **arguments):
            text = (await session.call_tool(tool, arguments)).content[0].text
            return json.loads(text) if text.startswith("{") else text

        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        assert tools == ["list_open", "finish", "find_counterexample", "check_proof"], tools
        text = Path("root/A.v").read_text()

        listed = await call("list_open", path="A.v")
        assert [(one["name"], one["line"]) for one in listed["open"]] == [("swap", 1), ("wrong", 2)], listed

        for proof, valid in [("tauto. Qed.", True), ("exact I. Qed.", False), ("Admitted.", False)]:
            checked = await call("check_proof", path="A.v", name="swap", text=text.replace("Admitted.", proof, 1))
            assert checked["valid"] == valid, checked
        cheat = text.replace("1 = 2.\nProof.\nAdmitted.", "1 = 1.\nProof.\nauto. Qed.")
        assert "changes a statement" in (await call("check_proof", path="A.v", name="wrong", text=cheat))["reason"]

        found = await call("find_counterexample", path="b.smt2", name="check1")
        assert found["found"] and "42" in found["results"][0]["counterexample"], found

        for path in ["../Secret.v", "Link.v", os.path.abspath("Secret.v"), "../Missing.v"]:
            assert "outside" in await call("finish", path=path, write=True), path
        assert "no obligation is named" in await call("finish", path="A.v", name="gone")

        shown = await call("finish", path="A.v", name="swap")
        assert shown["results"][0]["status"] == "proved" and "Qed." in shown["diff"], shown
        assert Path("root/A.v").read_text() == text
        assert (await call("finish", path="A.v", name="swap", write=True))["written"]


asyncio.run(main())
