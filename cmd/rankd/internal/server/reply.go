package server

import "rankd/engine/resp"

func replyField(out *resp.Writer, name, value string) {
	out.Text(name)
	out.Text(value)
}

func replyTexts(out *resp.Writer, texts []string) {
	out.Array(len(texts))
	for _, text := range texts {
		out.Text(text)
	}
}

func replyStatusSet(out *resp.Writer, texts []string) {
	out.Set(len(texts))
	for _, text := range texts {
		out.Status(text)
	}
}

// count is 1 for true and 0 for false.
func count(present bool) int {
	if present {
		return 1
	}
	return 0
}

type namedFlag struct {
	set  bool
	name string
}

func namesOf(flags []namedFlag) (names []string) {
	for _, flag := range flags {
		if flag.set {
			names = append(names, flag.name)
		}
	}
	return names
}
