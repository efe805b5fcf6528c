package names

import (
	"fmt"
	"testing"
)

func TestRarePatternsThatComeFirstDoNotLockOutCommonOnes(t *testing.T) {
	const rareNames, commonNames = 4 * openPatterns, 6000
	source, rebuilt := NewMemberTable(4), NewMemberTable(4)
	defer source.Release()
	defer rebuilt.Release()
	filler := rebuilt.Fill(0)
	add := func(name []byte) {
		coding, code, tie := source.Coded(source.Add(name, source.Hash(name)))
		filler.Add(new(*coding), code, Extras{Tie: tie})
	}
	for i := range rareNames {
		add(fmt.Appendf(nil, "team%d:%d", i/2, i%2))
	}
	for i := range commonNames {
		add(fmt.Appendf(nil, "player:%012d", i))
		if i%4 == 0 {
			add(fmt.Appendf(nil, "guest%d:1", i))
		}
	}
	filler.Finish()
	for label, table := range map[string]*Table{"source": source, "rebuilt": rebuilt} {
		coded := 0
		for handle := range table.Handles() {
			if coding, _, _ := table.Coded(handle); coding.prefix == "player:" {
				coded++
			}
		}
		if coded < commonNames*9/10 || table.countPatterns() != openPatterns+1 {
			t.Errorf("the %s table has %d patterns, and stores %d of %d names as numbers", label, table.countPatterns(), coded, commonNames)
		}
	}
}

func TestATableHasALimitedNumberOfPatterns(t *testing.T) {
	table := NewMemberTable(4)
	defer table.Release()
	for pattern := range maxPatterns + 10 {
		// Only the last name of each pattern stays, so that every pattern counts as common.
		var handle uint32
		for i := range 2 * minCommonNames {
			if i > 0 {
				table.Remove(handle)
			}
			name := fmt.Appendf(nil, "team%d:%03d", pattern, i)
			handle = table.Add(name, table.Hash(name))
			if coding, _, _ := table.Coded(handle); !coding.IsPlain() {
				break
			}
		}
	}
	if got := table.countPatterns(); got != maxPatterns {
		t.Errorf("the table has %d patterns, want %d", got, maxPatterns)
	}
}
