#include "textflag.h"

// In all of these macros, SI points to the array and CX holds n. The length of an array is not a
// multiple of the vector width, so the last load overlaps the one before it.

// MARK sets a bit of AX, from bit i on, for each item of Y1 that passed its test.
#define MARK(movemask, i) movemask Y1, DX; SHLQ $i, DX; ORQ DX, AX

// FIRST stores in AX the index of the first marked item, or n if none is marked.
#define FIRST BTSQ CX, AX; BSFQ AX, AX; VZEROUPPER

#define NOT_ABOVE $2
#define BELOW $1

// SCORES marks each score for which the test holds: the value in Y0 is NOT_ABOVE it, or BELOW it.
#define SCORES(test, i) VCMPPD test, (8*i)(SI), Y0, Y1; MARK(VMOVMSKPD, i)

#define ALL_SCORES(test) \
	SCORES(test, 0); SCORES(test, 4); SCORES(test, 8); SCORES(test, 12); \
	SCORES(test, 16); SCORES(test, 20); SCORES(test, 24); SCORES(test, 28); \
	SCORES(test, 32); SCORES(test, 36); SCORES(test, 40); SCORES(test, 44); \
	SCORES(test, 48); SCORES(test, 52); SCORES(test, 56); SCORES(test, 58)

#define HANDLES(i) VPCMPEQD (4*i)(SI), Y0, Y1; MARK(VMOVMSKPS, i)

// COUNTS adds to Y2 the counts that the mask at DI lets through.
#define COUNTS(i) VMOVDQU (4*i)(SI), Y1; VPAND (4*i)(DI), Y1, Y1; VPADDD Y1, Y2, Y2

// func CountBelow(sorted *[Len]float64, n int, score float64) int
TEXT ·CountBelow(SB), NOSPLIT, $0-32
	CMPB ·hasAVX2(SB), $0
	JNE  vector
	JMP  ·countBelow(SB)

vector:
	MOVQ sorted+0(FP), SI
	MOVQ n+8(FP), CX
	VBROADCASTSD score+16(FP), Y0
	XORL AX, AX
	ALL_SCORES(NOT_ABOVE)
	FIRST
	MOVQ AX, ret+24(FP)
	RET

// func CountUpTo(sorted *[Len]float64, n int, score float64) int
TEXT ·CountUpTo(SB), NOSPLIT, $0-32
	CMPB ·hasAVX2(SB), $0
	JNE  vector
	JMP  ·countUpTo(SB)

vector:
	MOVQ sorted+0(FP), SI
	MOVQ n+8(FP), CX
	VBROADCASTSD score+16(FP), Y0
	XORL AX, AX
	ALL_SCORES(BELOW)
	FIRST
	MOVQ AX, ret+24(FP)
	RET

// func Index(handles *[Len]uint32, n int, handle uint32) int
TEXT ·Index(SB), NOSPLIT, $0-32
	CMPB ·hasAVX2(SB), $0
	JNE  vector
	JMP  ·index(SB)

vector:
	MOVQ handles+0(FP), SI
	MOVQ n+8(FP), CX
	MOVL handle+16(FP), AX
	VMOVD AX, X0
	VPBROADCASTD X0, Y0
	XORL AX, AX
	HANDLES(0); HANDLES(8); HANDLES(16); HANDLES(24)
	HANDLES(32); HANDLES(40); HANDLES(48); HANDLES(54)
	FIRST
	MOVQ AX, ret+24(FP)
	RET

// func Sum(counts *[Len]uint32, n int) int
TEXT ·Sum(SB), NOSPLIT, $0-24
	CMPB ·hasAVX2(SB), $0
	JNE  vector
	JMP  ·sum(SB)

vector:
	MOVQ counts+0(FP), SI
	MOVQ n+8(FP), CX
	NEGQ CX
	LEAQ ·window+(4*62)(SB), DI
	LEAQ (DI)(CX*4), DI
	VPXOR Y2, Y2, Y2
	VMOVDQA Y2, Y0
	COUNTS(54)
	VPBLENDD $3, Y0, Y2, Y2 // This drops items 54 and 55, which COUNTS(48) adds below.
	COUNTS(0); COUNTS(8); COUNTS(16); COUNTS(24)
	COUNTS(32); COUNTS(40); COUNTS(48)
	VEXTRACTI128 $1, Y2, X1
	VPADDD X1, X2, X2
	VPSHUFD $0x4e, X2, X1
	VPADDD X1, X2, X2
	VPSHUFD $0xb1, X2, X1
	VPADDD X1, X2, X2
	VMOVD X2, AX
	VZEROUPPER
	MOVQ AX, ret+16(FP)
	RET
