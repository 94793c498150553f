include(GNUInstallDirs)

install(TARGETS flowsieve flowsieved)
install(FILES man/flowsieve.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES man/flowsieved.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../docs ../config TYPE DOC)
install(FILES grafana/dashboard.json prometheus/alerts.yml systemd/no-iommu.conf
        DESTINATION ${CMAKE_INSTALL_DATADIR}/flowsieve)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME flowsieve.conf)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_service.cmake)
configure_file(install_service.cmake.in install_service.cmake @ONLY)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The flowsieve maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "flowsieve names the application of each TCP and UDP flow from the headers of its\nfirst packets, and can mark, limit or drop it. It runs on DPDK or on captures.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# DPDK loads its drivers as plug-ins, which dpkg-shlibdeps cannot see.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "librte-mempool-ring23, systemd | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "logrotate, librte-net-e1000-23, librte-net-i40e23, \
librte-net-ice23, librte-net-ixgbe23, librte-net-memif23, librte-net-mlx5-23, librte-net-null23, \
librte-net-pcap23, librte-net-virtio23, librte-net-vmxnet3-23")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "dpdk, prometheus")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
