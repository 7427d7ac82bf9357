#include "go_asm.h"
#include "textflag.h"

// SPREAD fills Y with a byte.
#define SPREAD(byte, X, Y) MOVL $byte, AX; VMOVD AX, X; VPBROADCASTB X, Y

// func countOddVector(text []byte) int
// The text's length is a multiple of 64.
TEXT ·countOddVector(SB), NOSPLIT, $0-32
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), CX
	SPREAD(0x20, X4, Y4)
	XORL DX, DX
	JMP  test

loop:
	// As signed bytes, those past ASCII are below a space too.
	VPCMPGTB  (SI), Y4, Y0
	VPCMPGTB  32(SI), Y4, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, BX
	POPCNTL   AX, AX
	POPCNTL   BX, BX
	ADDQ      AX, DX
	ADDQ      BX, DX
	ADDQ      $64, SI

test:
	SUBQ $64, CX
	JGE  loop
	MOVQ DX, ret+24(FP)
	VZEROUPPER
	RET

// FILLED sets a bit of R for each of 32 bytes of the field that is neither a space nor NUL.
#define FILLED(offset, R) \
	VPAND     offset(SI)(BX*1), Y4, Y0; \
	VPCMPEQB  Y5, Y0, Y0; \
	VPMOVMSKB Y0, R; \
	NOTL      R

// func trimVector(bounds []uint32, padded []byte, records []span, field span)
// The field has at most 64 bytes.
TEXT ·trimVector(SB), NOSPLIT, $0-88
	MOVQ  bounds_base+0(FP), DI
	MOVQ  padded_base+24(FP), SI
	MOVQ  records_base+48(FP), R8
	MOVQ  records_len+56(FP), CX
	MOVQ  field_begin+72(FP), R9
	MOVQ  field_end+80(FP), R10
	SUBQ  R9, R10
	SPREAD(0xdf, X4, Y4)
	VPXOR Y5, Y5, Y5
	JMP   test

loop:
	// BX is the field's start, and DX its size, within the record.
	MOVQ span_begin(R8), BX
	ADDQ R9, BX
	MOVQ span_end(R8), DX
	SUBQ BX, DX
	CMPQ DX, R10
	JLT  short
	MOVQ R10, DX

look:
	FILLED(0, AX)
	CMPQ R10, $32
	JGT  long

trim:
	BZHIQ  DX, AX, AX
	JZ     empty
	TZCNTQ AX, DX
	BSRQ   AX, AX

store:
	LEAL -1(BX)(DX*1), DX
	LEAL 1(BX)(AX*1), AX
	MOVL DX, (DI)
	MOVL AX, 4(DI)
	ADDQ $span__size, R8
	ADDQ $8, DI

test:
	DECQ CX
	JGE  loop
	VZEROUPPER
	RET

long:
	FILLED(32, R11)
	SHLQ $32, R11
	ORQ  R11, AX
	JMP  trim

short:
	TESTQ DX, DX
	JGT   look
	MOVQ  span_end(R8), BX

empty:
	XORL DX, DX
	MOVQ $-1, AX
	JMP  store

// func trimEvenVector(bounds []uint32, padded []byte, step int, field span)
// The field has at most 32 bytes, and every record has all of them.
TEXT ·trimEvenVector(SB), NOSPLIT, $0-72
	MOVQ  bounds_base+0(FP), DI
	MOVQ  bounds_len+8(FP), CX
	MOVQ  padded_base+24(FP), SI
	MOVQ  step+48(FP), R8
	MOVQ  field_begin+56(FP), BX
	MOVQ  field_end+64(FP), R10
	SUBQ  BX, R10
	MOVL  $-1, R9
	BZHIL R10, R9, R9
	LEAQ  (DI)(CX*4), CX
	SPREAD(0xdf, X4, Y4)
	VPXOR Y5, Y5, Y5

	// BX is the byte before the field.
	ADDQ BX, SI
	DECQ BX
	JMP  test

loop:
	// An empty field gets a start that is past its end.
	VPAND     (SI), Y4, Y0
	VPCMPEQB  Y5, Y0, Y0
	VPMOVMSKB Y0, AX
	ANDNQ     R9, AX, AX
	LEAQ      1(AX)(AX*1), DX
	TZCNTL    AX, AX
	BSRQ      DX, DX
	ADDL      BX, AX
	LEAL      1(BX)(DX*1), DX
	MOVL      AX, (DI)
	MOVL      DX, 4(DI)
	ADDQ      R8, BX
	ADDQ      R8, SI
	ADDQ      $8, DI

test:
	CMPQ DI, CX
	JCS  loop
	VZEROUPPER
	RET

#define ROW CX
#define SCALE R10
#define SLOT R11
#define TEXT_OUT R12
#define JOB R13

// func scaleVector(job *scaling, row int) int
TEXT ·scaleVector(SB), NOSPLIT, $0-24
	MOVQ  job+0(FP), JOB
	MOVQ  row+8(FP), ROW
	MOVQ  scaling_data(JOB), SI
	MOVQ  scaling_bounds(JOB), DI
	MOVQ  scaling_text(JOB), TEXT_OUT
	MOVQ  scaling_scale(JOB), SCALE
	MOVQ  scaling_slot(JOB), SLOT
	IMULQ ROW, SLOT
	ADDQ  $const_slotLead, SLOT
	LEAQ  ·lastDigits(SB), R15
	SPREAD(0x30, X4, Y4)
	SPREAD(9, X5, Y5)
	JMP   test

loop:
	// BX is the cell's start, and DX the place of its last character.
	MOVL (DI)(ROW*8), BX
	INCL BX
	MOVL 4(DI)(ROW*8), DX
	SUBL BX, DX
	DECL DX
	CMPL DX, $16
	JCC  done
	ADDQ SI, BX

	// R8 is the place of the last whole digit.
	MOVQ DX, R8
	SUBQ SCALE, R8
	JLT  done

	VMOVDQU   (BX), X0
	VPSUBB    X4, X0, X1
	VPMINUB   X5, X1, X2
	VPCMPEQB  X1, X2, X2
	VPMOVMSKB X2, AX
	NOTL      AX
	BZHIL     DX, AX, AX
	JNZ       done
	MOVBLZX   (BX)(DX*1), R14
	MOVBLZX   (R15)(R14*1), R14
	TESTL     R14, R14
	JZ        done

	// R9 counts the zeros that lead. A minus may be wrong if all but the last digit are.
	VPCMPEQB  X4, X0, X1
	VPMOVMSKB X1, R9
	NOTL      R9
	TZCNTL    R9, R9
	CMPL      R9, DX
	JCC       zeros

spell:
	CMPL    R9, R8
	CMOVLHI R8, R9
	LEAQ    (TEXT_OUT)(SLOT*1), AX
	VMOVDQU X0, (AX)
	TESTQ   SCALE, SCALE
	JZ      sign
	VMOVDQU 1(BX)(R8*1), X1
	VMOVDQU X1, 2(AX)(R8*1)
	MOVB    $0x2e, 1(AX)(R8*1)
	INCL    DX

sign:
	MOVB $0x2d, -1(AX)(R9*1)
	MOVL R14, BX
	ANDL $0x7f, BX
	MOVB BX, (AX)(DX*1)
	SHRL $7, R14
	SUBL R14, R9
	LEAL -1(SLOT)(R9*1), R9
	LEAL 1(SLOT)(DX*1), DX
	MOVL R9, (DI)(ROW*8)
	MOVL DX, 4(DI)(ROW*8)
	ADDQ scaling_slot(JOB), SLOT
	INCQ ROW

test:
	CMPQ ROW, (scaling_bounds+8)(JOB)
	JLT  loop

done:
	MOVQ ROW, ret+16(FP)
	VZEROUPPER
	RET

zeros:
	CMPL R14, $(const_minus+0x30)
	JNE  spell
	JMP  done
