package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evenstep/evenstep/internal/baseline"
)

func TestAPIIsAsRecorded(t *testing.T) {
	if err := baseline.Asked().Hold("../../api/command.txt", commandFacts(newRootCommand())); err != nil {
		t.Error(err)
	}
}

// commandFacts leaves out what is hidden, which only this repository uses.
func commandFacts(cmd *cobra.Command) (facts []string) {
	if cmd.Hidden {
		return nil
	}
	add := func(format string, args ...any) {
		facts = append(facts, cmd.CommandPath()+" "+fmt.Sprintf(format, args...))
	}
	for _, alias := range cmd.Aliases {
		add("is also called %s", alias)
	}
	for count := range 4 {
		if cmd.Args != nil && cmd.ValidateArgs(slices.Repeat([]string{"x"}, count)) == nil {
			add("takes arguments: %d", count)
		}
	}
	var required []string
	visit := func(flag *pflag.Flag) {
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, flag.Name)
		}
		if flag.Hidden {
			return
		}
		add("--%s %s", flag.Name, flag.Value.Type())
		if flag.Shorthand != "" {
			add("--%s is also -%s", flag.Name, flag.Shorthand)
		}
	}
	cmd.LocalFlags().VisitAll(visit)
	cmd.InheritedFlags().VisitAll(visit)
	add("requires the flags %v", required)
	for _, child := range cmd.Commands() {
		facts = append(facts, commandFacts(child)...)
	}
	return facts
}

func TestOnlyABreakOfTheCommandLosesAFact(t *testing.T) {
	before := commandFacts(newRootCommand())
	for name, c := range map[string]struct {
		change func(*cobra.Command)
		breaks bool
	}{
		"a new flag":          {func(c *cobra.Command) { c.Flags().Int("more", 0, "") }, false},
		"a new subcommand":    {func(c *cobra.Command) { c.Parent().AddCommand(&cobra.Command{Use: "more"}) }, false},
		"more arguments":      {func(c *cobra.Command) { c.Args = cobra.ArbitraryArgs }, false},
		"fewer arguments":     {func(c *cobra.Command) { c.Args = cobra.NoArgs }, true},
		"another name":        {func(c *cobra.Command) { c.Use = "other" }, true},
		"a lost flag":         {func(c *cobra.Command) { c.Flag("strict").Hidden = true }, true},
		"a flag's type":       {func(c *cobra.Command) { c.Flag("strict").Value = c.Flag("against").Value }, true},
		"a new required flag": {func(c *cobra.Command) { c.Flags().Int("more", 0, ""); _ = c.MarkFlagRequired("more") }, true},
	} {
		root := newRootCommand()
		check, _, err := root.Find([]string{"check"})
		if err != nil {
			t.Fatal(err)
		}
		c.change(check)
		after := commandFacts(root)
		if lost := slices.ContainsFunc(before, func(fact string) bool { return !slices.Contains(after, fact) }); lost != c.breaks {
			t.Errorf("%s: a fact was lost: %v", name, lost)
		}
	}
}
