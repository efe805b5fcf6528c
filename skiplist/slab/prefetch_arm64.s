#include "textflag.h"

// func prefetch(start unsafe.Pointer, sizeBytes uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD sizeBytes+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line
	RET
