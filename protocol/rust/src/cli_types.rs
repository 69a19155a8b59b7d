//! Objects of Claude Code that pass through the sidecar as they were written, and so keep its spelling. These types
//! name their common members. `other` holds the rest, which follow the CLI's version.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A member is required if it stands before the `;`. One that is optional has no `null` in the schema, so that a type
/// which both sides send has one description.
macro_rules! cli_types {
    ($(
        $(#[$meta:meta])*
        $name:ident {
            $($(#[$required_meta:meta])* $required:ident: $required_type:ty),* ;
            $($(#[$optional_meta:meta])* $optional:ident: $optional_type:ty,)*
        }
    )+) => {$(
        #[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
        $(#[$meta])*
        pub struct $name {
            $($(#[$required_meta])* pub $required: $required_type,)*
            $(
                $(#[$optional_meta])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                #[schemars(transform = never_null)]
                pub $optional: Option<$optional_type>,
            )*
            #[serde(flatten)]
            pub other: Map<String, Value>,
        }
    )+};
}

fn never_null(schema: &mut schemars::Schema) {
    crate::schema::drop_nulls(schema);
}

cli_types! {
    /// A model that the user can choose.
    #[serde(rename_all = "camelCase")]
    ModelInfo {
        /// What `model.set` and the `model` option take.
        value: String,
        /// The name to show.
        display_name: String;
        description: String,
        /// The full id that `value` stands for.
        resolved_model: String,
        supports_effort: bool,
        /// The values of `effort` that it takes.
        supported_effort_levels: Vec<String>,
        /// It decides by itself how much to think.
        supports_adaptive_thinking: bool,
        supports_fast_mode: bool,
        /// It works with the permission mode `auto`.
        supports_auto_mode: bool,
    }

    /// A slash command or a skill.
    #[serde(rename_all = "camelCase")]
    CommandInfo {
        /// Its name, without the slash.
        name: String,
        description: String;
        /// What may follow the name, such as `<file>`.
        argument_hint: String,
        /// Other names that run it.
        aliases: Vec<String>,
        /// It is Claude Code's own.
        builtin: bool,
    }

    /// A kind of subagent that the model can launch.
    AgentInfo {
        name: String,
        /// When the model should use it.
        description: String;
        /// An alias, a full id, or `inherit`.
        model: String,
    }

    /// Who pays for the session. It never holds the credential.
    #[serde(rename_all = "camelCase")]
    AccountInfo {
        /// Where the credential comes from, or `none`. It is `unknown` until a session that opened asleep wakes.
        source: String;
        email: String,
        organization: String,
        /// The plan of a subscriber.
        subscription_type: String,
        /// Where a login's token comes from.
        token_source: String,
        /// Where an API key comes from.
        api_key_source: String,
        /// Such as `firstParty`, `bedrock` or `vertex`.
        api_provider: String,
    }

    /// A change to what a session may do without asking.
    PermissionUpdate {
        ;
        /// `addRules`, `replaceRules`, `removeRules`, `setMode`, `addDirectories` or `removeDirectories`.
        #[serde(rename = "type")]
        kind: String,
        /// For the three types that change rules.
        rules: Vec<PermissionRule>,
        /// What those rules do: `allow`, `deny` or `ask`.
        behavior: String,
        /// For `setMode`.
        mode: String,
        /// For the two types that change directories.
        directories: Vec<String>,
        /// `session`, or the file to write: `localSettings`, `projectSettings` or `userSettings`.
        destination: String,
    }

    /// One rule. `Bash(npm test)` has the `toolName` `Bash` and the `ruleContent` `npm test`.
    #[serde(rename_all = "camelCase")]
    PermissionRule {
        ;
        tool_name: String,
        /// Without it, the rule is about every call of the tool.
        rule_content: String,
    }

    /// What Claude Code tells a hook. Which members come depends on the event.
    HookInput {
        hook_event_name: String,
        /// The id of the transcript.
        session_id: String,
        transcript_path: String,
        cwd: String;
        permission_mode: String,
        /// The subagent in which the hook fired, or which it is about.
        agent_id: String,
        /// That subagent's kind.
        agent_type: String,
        /// For the events about a tool call.
        tool_name: String,
        /// For the events about a tool call.
        tool_input: Map<String, Value>,
        /// The CLI's id of that call.
        tool_use_id: String,
        /// For `PostToolUse`: what the tool returned.
        tool_response: Value,
        /// For `PostToolUseFailure`: why the call failed.
        error: String,
        /// For `PostToolUseFailure`: an interrupt ended the call.
        is_interrupt: bool,
        /// For `PermissionRequest`.
        permission_suggestions: Vec<PermissionUpdate>,
        /// For `UserPromptSubmit`.
        prompt: String,
        /// For `Stop` and `SubagentStop`: a hook has blocked this stop before.
        stop_hook_active: bool,
        /// For `Stop` and `SubagentStop`: the model's final text.
        last_assistant_message: String,
        /// For `PreCompact` and `PostCompact`: `manual` or `auto`.
        trigger: String,
        /// For `Notification`.
        message: String,
    }

    /// What a hook tells Claude Code. `{}` changes nothing.
    #[serde(rename_all = "camelCase")]
    HookOutput {
        ;
        /// False ends the turn.
        #[serde(rename = "continue")]
        proceed: bool,
        /// Why `continue` is false.
        stop_reason: String,
        /// `block` refuses a prompt, or makes the model go on where it would stop.
        decision: String,
        /// Why it is blocked.
        reason: String,
        /// A warning for the user.
        system_message: String,
        hook_specific_output: HookSpecificOutput,
    }

    /// The part of a hook's output that depends on the event.
    #[serde(rename_all = "camelCase")]
    HookSpecificOutput {
        ;
        /// The event that is answered.
        hook_event_name: String,
        /// Text for the model.
        additional_context: String,
        /// For `PreToolUse`: `allow`, `deny`, `ask`, or `defer` to end the turn and be asked again at a resume.
        permission_decision: String,
        /// For `PreToolUse`: why.
        permission_decision_reason: String,
        /// For `PreToolUse`: replaces the call's input.
        updated_input: Map<String, Value>,
        /// For `PostToolUse`: replaces what the model gets from the tool.
        updated_tool_output: Value,
    }
}
