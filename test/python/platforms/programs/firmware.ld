/* FLASH is the address of some megabytes. Nothing copies initial data to RAM,
 * so a model must have none. */
ENTRY(start)
SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  .text : { *(.text*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  .rodata FLASH : { *(.rodata*) }
  .data : { *(.data*) }
  ASSERT(SIZEOF(.data) == 0, "the program has initial data")
  .bss 0x20000000 (NOLOAD) : { zerosStart = .; *(.bss*) zerosEnd = .; }
  stackTop = 0x20080000;
}
