package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	cComment   = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*`)
	cPlusPlus  = regexp.MustCompile(`(?s)#ifdef __cplusplus.*?#(else|endif)`)
	cDirective = regexp.MustCompile(`(?m)^#(?:include|ifndef|endif|define (.*)).*`)
	cVersion   = regexp.MustCompile(`^EVENSTEP_ABI_VERSION 0x([[:xdigit:]]{8})u$`)
	cStatement = regexp.MustCompile(`[^;{]*(\{[^}]*\})?[^;]*;`)
	cFunction  = regexp.MustCompile(`^EVENSTEP_API (.*?) ?(\w+)\(([^()]*)\);$`)
	cEnum      = regexp.MustCompile(`^enum \{ ?((?:\w+ = -?\w+,? ?)+)\};$`)
	cStruct    = regexp.MustCompile(`^typedef struct \w+ \{ ?([\w *,;]*); ?\} (\w+);$`)
	cTypedef   = regexp.MustCompile(`^typedef ([\w *]+) (\w+);$`)
	cLastName  = regexp.MustCompile(` ?\b\w+$`)
)

// headerFacts reads the little of C that evenstep.h keeps to, and refuses the
// rest. A struct's layout follows from its fields' types and order on any machine.
func headerFacts(header string) (facts []string, err error) {
	add := func(format string, args ...any) { facts = append(facts, fmt.Sprintf(format, args...)) }
	header = cPlusPlus.ReplaceAllString(cComment.ReplaceAllString(header, ""), "")
	for _, directive := range cDirective.FindAllStringSubmatch(header, -1) {
		macro := strings.TrimSpace(directive[1])
		if m := cVersion.FindStringSubmatch(macro); m != nil {
			version, _ := strconv.ParseUint(m[1], 16, 32) // the pattern has checked it
			for minor := range version&0xffff + 1 {
				add("EVENSTEP_ABI_VERSION serves %d.%d", version>>16, minor)
			}
		} else if macro != "" {
			add("#define %s", macro)
		}
	}
	for _, statement := range cStatement.FindAllString(cDirective.ReplaceAllString(header, ""), -1) {
		statement = strings.Join(strings.Fields(statement), " ")
		if m := cFunction.FindStringSubmatch(statement); m != nil {
			params := strings.Split(m[3], ", ")
			for i := range params {
				params[i] = cLastName.ReplaceAllString(params[i], "")
			}
			add("%s(%s) %s", m[2], strings.Join(params, ", "), m[1])
		} else if m := cEnum.FindStringSubmatch(statement); m != nil {
			facts = append(facts, strings.Split(strings.TrimRight(m[1], ", "), ", ")...)
		} else if m := cStruct.FindStringSubmatch(statement); m != nil {
			facts = append(facts, structFacts(m[2], m[1])...)
		} else if m := cTypedef.FindStringSubmatch(statement); m != nil {
			add("%s is %s", m[2], m[1])
		} else {
			return nil, fmt.Errorf("the C header has %q, which apicheck cannot read; see the header's rules for bindings", statement)
		}
	}
	return facts, nil
}

func structFacts(name, body string) (facts []string) {
	count := 0
	for declaration := range strings.SplitSeq(body, "; ") {
		first, _, _ := strings.Cut(declaration, ",")
		base := strings.TrimRight(cLastName.ReplaceAllString(first, ""), " *")
		for declarator := range strings.SplitSeq(declaration[len(base):], ",") {
			declarator = strings.TrimSpace(declarator)
			field := strings.TrimLeft(declarator, "*")
			place := fmt.Sprintf("%s field %02d", name, count)
			facts = append(facts, place+" is "+base+strings.TrimSuffix(declarator, field))
			if field != "reserved" {
				facts = append(facts, place+" is named "+field)
			}
			count++
		}
	}
	if !strings.HasPrefix(body, "uint32_t size") {
		facts = append(facts, fmt.Sprintf("%s ends after %d fields, as it does not carry its size", name, count))
	}
	return facts
}
