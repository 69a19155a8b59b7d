// A host with no client library: it streams one turn, and serves one tool.
// Usage: go run host.go PROMPT [SIDECAR_FLAG...]
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"
)

type object = map[string]any

type frame struct {
	Kind   string
	ID     int
	Op     string
	Params json.RawMessage // Read once the op is known, since a later one may have other types.
	Error  *struct{ Message string }
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: host PROMPT [SIDECAR_FLAG...]")
	}
	sidecar := exec.Command("claude-sidecar", os.Args[2:]...)
	sidecar.Stderr = os.Stderr
	stdin, stdinErr := sidecar.StdinPipe()
	stdout, stdoutErr := sidecar.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, sidecar.Start()); err != nil {
		log.Fatal(err)
	}
	// A Decoder takes frames of any size; a bufio.Scanner stops at 64 KiB.
	err := converse(json.NewEncoder(stdin), json.NewDecoder(stdout), os.Args[1])
	// End of stdin ends the sidecar and all that it started. Its last frames are of no use here.
	if err := errors.Join(err, stdin.Close(), stdout.Close(), sidecar.Wait()); err != nil {
		log.Fatal(err)
	}
}

func converse(out *json.Encoder, in *json.Decoder, prompt string) error {
	clock := object{"name": "get_time", "description": "Tells the time.", "input_schema": object{"type": "object"}}
	clock["approved"] = true // Otherwise each call asks first.
	// Requests may be pipelined. A host that writes much must read at the same time, in a goroutine.
	for id, request := range []object{
		{"op": "hello", "params": object{"protocol": 1}},
		{"op": "session.open", "params": object{"tools": []object{clock}}},
		{"op": "input.submit", "params": object{"text": prompt}},
	} {
		request["kind"], request["id"] = "request", id+1
		if err := out.Encode(request); err != nil {
			return err
		}
	}
	for {
		var next frame
		if err := in.Decode(&next); err != nil {
			return fmt.Errorf("reading from the sidecar: %w", err)
		}
		switch {
		case next.Error != nil:
			return errors.New(next.Error.Message)
		case next.Kind == "request":
			if err := out.Encode(answer(next)); err != nil {
				return err
			}
		case next.Op == "message.delta":
			var delta struct{ Text string }
			if err := json.Unmarshal(next.Params, &delta); err != nil {
				return err
			}
			fmt.Print(delta.Text)
		case next.Op == "message.completed":
			fmt.Println()
		case next.Op == "turn.completed":
			return outcome(next.Params)
		}
	}
}

func answer(request frame) object {
	response := object{"kind": "response", "id": request.ID}
	switch request.Op {
	case "tool.call":
		response["result"] = object{"content": time.Now().Format(time.RFC3339)}
	case "permission.request":
		response["result"] = object{"behavior": "deny", "message": "This host allows nothing that asks."}
	default:
		response["error"] = object{"code": "unknownOperation", "message": "This host does not serve " + request.Op}
	}
	return response
}

func outcome(params json.RawMessage) error {
	var end struct {
		Status string
		Error  struct{ Message string }
	}
	if err := json.Unmarshal(params, &end); err != nil || end.Status == "completed" {
		return err
	}
	return fmt.Errorf("the turn ended as %s: %s", end.Status, end.Error.Message)
}
