// Runs one turn with the types that quicktype makes of the schema. test_go_types.py puts those beside it.
package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
)

type frame struct {
	Op     string
	Params json.RawMessage
	Error  *Refusal
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read[T any](params json.RawMessage) (value T) {
	must(0, json.Unmarshal(params, &value))
	return value
}

func main() {
	sidecar := exec.Command("claude-sidecar", "--offline", "--drain")
	stdin, frames := must(sidecar.StdinPipe()), json.NewDecoder(must(sidecar.StdoutPipe()))
	must(0, sidecar.Start())
	send := func(id int, op string, params any) {
		must(0, json.NewEncoder(stdin).Encode(map[string]any{"kind": "request", "id": id, "op": op, "params": params}))
	}
	prompt, mode := "Run a command.", Queue
	send(1, "hello", Hello{Protocol: 1})
	send(2, "session.start", Start{AllowedTools: []string{"Bash"}})
	send(3, "input.submit", Submit{Text: &prompt, Mode: &mode})
	stdin.Close()

	for frames.More() {
		var next frame
		must(0, frames.Decode(&next))
		switch {
		case next.Error != nil:
			panic(next.Error.Message)
		case next.Op == "session.ready":
			fmt.Println(read[State](next.Params).Status)
		case next.Op == "tool.started":
			fmt.Println(read[ToolStarted](next.Params).ToolName)
		case next.Op == "turn.completed":
			end := read[TurnCompleted](next.Params)
			fmt.Println(end.Status, end.ToolCalls, end.Usage.TotalTokens > 0, end.Text)
		}
	}
	must(0, sidecar.Wait())
}
