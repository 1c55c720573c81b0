package main

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
)

// misuse is an error that the command's help would have prevented.
func misuse(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), cmd.CommandPath())
}

func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "evenstep: warning:", fmt.Sprintf(format, args...))
}

func onlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return misuse(cmd, "%s takes only flags, and %q is none", cmd.Name(), args[0])
	}
	return nil
}

// checkServerAddress says in a flag's terms what the client would in those of its Config.
func checkServerAddress(addr string) error {
	scheme, rest, isURL := strings.Cut(addr, "://")
	if !isURL {
		scheme, rest = "tcp", addr
	}
	if u, err := url.Parse(scheme + "://" + rest); err == nil {
		if u.Scheme == "ws" || u.Scheme == "wss" || (u.Scheme == "tcp" || u.Scheme == "tls") && u.Port() != "" {
			return nil
		}
	}
	return fmt.Errorf("--addr is %q; it must be host:port, tcp://host:port, tls://host:port, or a ws or wss URL", addr)
}

// needsCommand runs in place of a command that only holds others. Cobra would
// print the help and succeed, which hides a slip in a script.
func needsCommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if len(args) > 0 {
		return misuse(cmd, "%s has no command %q, only %s", cmd.Name(), args[0], strings.Join(names, ", "))
	}
	return misuse(cmd, "%s needs one of its commands: %s", cmd.Name(), strings.Join(names, ", "))
}

// refuseUnknownTopics does the same for the two commands that Cobra adds.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args, cmd.RunE = nil, needsCommand
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				if _, rest, _ := root.Find(topic); len(rest) > 0 {
					return misuse(root, "there is no command %q", strings.Join(topic, " "))
				}
				return nil
			}
		}
	}
}
