package lint

import (
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
)

var waivable = []string{"name", "direction", "key", "datagram", "budget", "enum-zero", "optional"}

// waiverComment matches `evenstep:allow RULE: REASON`.
var waiverComment = regexp.MustCompile(`(?m)^[\s*/]*evenstep:allow\b[ \t]*([\w-]*)[ \t:：]*(.*)$`)

type waiver struct {
	element protoreflect.FullName
	rule    string
}

type use struct {
	at     finding.Place
	needed bool
}

func (l *linter) readWaivers() {
	l.waivers = map[waiver]*use{}
	contract.Walk(l.schema, func(d protoreflect.Descriptor) {
		source := d.ParentFile().SourceLocations().ByDescriptor(d)
		for _, match := range waiverComment.FindAllStringSubmatch(source.LeadingComments+"\n"+source.TrailingComments, -1) {
			switch rule, reason := match[1], strings.TrimSpace(match[2]); {
			case !slices.Contains(waivable, rule):
				l.findings.Add(l.at(d), finding.Error, "waiver", "%s waives %q, but only these rules can be waived: %s", d.FullName(), rule, strings.Join(waivable, ", "))
			case reason == "":
				l.findings.Add(l.at(d), finding.Error, "waiver", "%s waives %s without a reason; write `evenstep:allow %[2]s: why`", d.FullName(), rule)
			default:
				// A field stops being new once it is in the lock file.
				l.waivers[waiver{d.FullName(), rule}] = &use{at: l.at(d), needed: rule == "optional"}
			}
		}
	})
}

func (l *linter) reportUnusedWaivers() {
	for w, u := range l.waivers {
		if !u.needed {
			l.findings.Add(u.at, finding.Warning, "waiver", "%s waives %s, which it does not break; remove the comment", w.element, w.rule)
		}
	}
}
