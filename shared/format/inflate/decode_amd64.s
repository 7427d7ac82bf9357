#include "go_asm.h"
#include "textflag.h"

#define ENTRY AX
#define BITS BX
#define COUNT CX // only its low byte, so that a whole entry may be subtracted from it
#define IN SI
#define OUT DI
#define STEPS R8
#define DISTANCES R9
#define START R10
#define LENGTH R11
#define FROM R12
#define SAVED R13
#define BASE R14
#define DISTANCE R15

// REFILL tops BITS up to 56 or more.
#define REFILL \
	SHLXQ COUNT, (IN), DX; \
	ORQ   DX, BITS; \
	MOVL  COUNT, DX; \
	NOTL  DX; \
	ANDL  $0x38, DX; \
	SHRL  $3, DX; \
	ADDQ  DX, IN; \
	ORL   $56, COUNT

#define LOOK_UP \
	MOVL BITS, ENTRY; \
	ANDL $((1<<const_literalBits)-1), ENTRY; \
	MOVQ (STEPS)(ENTRY*8), ENTRY

#define CONSUME(entry) \
	SHRXQ entry, BITS, BITS; \
	SUBL  entry, COUNT

// VALUE gives an entry's value with its extra bits, which it reads from bits. It changes entry.
#define VALUE(entry, bits, value) \
	BZHIQ entry, bits, value; \
	SHRL  $const_codeShift, entry; \
	SHRXQ entry, value, value; \
	SHRL  $(const_valueShift-const_codeShift), entry; \
	ADDL  entry, value

// func decodeVector(r *Reader, inLimit, outLimit int)
// It stops before a symbol with a long code, the end of the block, or anything invalid.
TEXT ·decodeVector(SB), NOSPLIT, $48-24
	MOVQ r+0(FP), DX
	MOVQ Reader_in(DX), IN
	MOVQ inLimit+8(FP), AX
	ADDQ IN, AX
	MOVQ AX, inEnd-8(SP)
	ADDQ Reader_at(DX), IN
	MOVQ Reader_out(DX), START
	MOVQ outLimit+16(FP), AX
	ADDQ START, AX
	MOVQ AX, outEnd-16(SP)
	MOVQ Reader_written(DX), OUT
	ADDQ START, OUT
	MOVQ Reader_bits(DX), BITS
	MOVQ Reader_count(DX), COUNT
	LEAQ Reader_steps(DX), STEPS
	MOVQ Reader_distances(DX), DISTANCES
	LEAQ steps_third(STEPS), AX
	MOVQ AX, third-24(SP)
	LEAQ ·everyByte+const_everyByteSize(SB), AX
	MOVQ AX, everyByteEnd-48(SP)
	REFILL
	LOOK_UP

	// Here BITS is full, and ENTRY is the step of its first bits. A step and a distance take at most 16 and 28 bits,
	// which leaves enough for the next look-up.
loop:
	CMPQ    IN, inEnd-8(SP)
	JAE     done
	CMPQ    OUT, outEnd-16(SP)
	JAE     done
	TESTL   $const_special, ENTRY
	JNZ     done
	MOVQ    BITS, SAVED
	MOVL    COUNT, savedCount-40(SP)
	MOVQ    OUT, savedOut-32(SP)
	CONSUME(ENTRY)
	RORXQ   $const_literalsShift, ENTRY, DX
	MOVW    DX, (OUT)
	SHRL    $(const_countShift-const_literalsShift), DX
	MOVBLZX DX, DX
	ADDQ    DX, OUT
	MOVQ    DISTANCES, FROM
	MOVQ    OUT, BASE
	TESTQ   ENTRY, ENTRY
	CMOVQPL third-24(SP), FROM
	CMOVQPL everyByteEnd-48(SP), BASE
	MOVBLZX BITS, DX
	MOVL    (FROM)(DX*4), DX
	VALUE(ENTRY, SAVED, LENGTH)
	BTL     $const_literalShift, DX
	ADCL    $0, LENGTH
	TESTL   $const_special, DX
	JNZ     farCode

distance:
	MOVQ BITS, ENTRY
	CONSUME(DX)
	VALUE(DX, ENTRY, DISTANCE)
	LEAQ (START)(DISTANCE*1), FROM
	CMPQ FROM, OUT
	JA   undo
	MOVQ BASE, FROM
	SUBQ DISTANCE, FROM
	LOOK_UP
	REFILL
	CMPL DISTANCE, $16
	JB   near
	MOVOU (FROM), X0
	MOVOU X0, (OUT)
	MOVOU 16(FROM), X0
	MOVOU X0, 16(OUT)
	ADDQ LENGTH, OUT
	CMPL LENGTH, $32
	JBE  loop
	ADDQ $32, FROM

more:
	MOVOU (FROM), X0
	MOVOU X0, (FROM)(DISTANCE*1)
	ADDQ  $16, FROM
	LEAQ  (FROM)(DISTANCE*1), DX
	CMPQ  DX, OUT
	JB    more
	JMP   loop

	// Of each 16 bytes copied, only as many as the distance are right, so it steps by that.
near:
	ADDQ LENGTH, OUT
	MOVOU (FROM), X0

repeat:
	ADDQ  DISTANCE, FROM
	MOVOU X0, (FROM)
	LEAQ  (FROM)(DISTANCE*1), DX
	CMPQ  DX, OUT
	JB    repeat
	JMP   loop

farCode:
	SHRL $const_valueShift, DX
	JZ   undo
	SHRQ $const_distanceBits, BITS
	SUBL $const_distanceBits, COUNT
	MOVL BITS, ENTRY
	ANDL $((1<<(const_longestCode-const_distanceBits))-1), ENTRY
	ADDL ENTRY, DX
	MOVL (DISTANCES)(DX*4), DX
	TESTL $const_special, DX
	JZ   distance

undo:
	MOVQ SAVED, BITS
	MOVL savedCount-40(SP), COUNT
	MOVQ savedOut-32(SP), OUT

done:
	MOVQ r+0(FP), DX
	SUBQ Reader_in(DX), IN
	MOVQ IN, Reader_at(DX)
	SUBQ START, OUT
	MOVQ OUT, Reader_written(DX)
	MOVQ BITS, Reader_bits(DX)
	ANDL $63, COUNT
	MOVQ COUNT, Reader_count(DX)
	RET
